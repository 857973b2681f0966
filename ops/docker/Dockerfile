# One image with all eight binaries, and with `--target renderer` another that has Chromium too. Build them from the
# repository's root. The bases must be the same Debian release, since the binaries link to its C library and its OpenSSL.
#
# It needs nothing that only BuildKit has, since Compose falls back to the old builder where Buildx is missing.
ARG RUST_IMAGE=rust:1.95.0-slim-bookworm
ARG DEBIAN_IMAGE=debian:12.11-slim
ARG BROWSER_IMAGE=${DEBIAN_IMAGE}

# The workspace with empty crates. It changes only with a manifest, so the layer of dependencies stays cached.
FROM ${RUST_IMAGE} AS manifests
WORKDIR /src
COPY . .
RUN find . -type f ! -name 'Cargo.*' ! -name lib.rs ! -name main.rs ! -path '*/src/bin/*' -delete && \
    find . -type d -empty -delete && \
    find . -name lib.rs -exec truncate -s 0 {} + && \
    echo 'fn main() {}' >/main.rs && \
    find . -name '*.rs' ! -name lib.rs -exec cp /main.rs {} \;

FROM ${RUST_IMAGE} AS build
RUN pkg-config --exists openssl 2>/dev/null || \
    { apt-get update && apt-get install -y --no-install-recommends libssl-dev pkg-config; }
ARG CARGO_PROFILE=release
ENV CARGO_INCREMENTAL=0 CARGO_TARGET_DIR=/target
WORKDIR /src
COPY --from=manifests /src .
RUN cargo build --locked --package seine --profile "$CARGO_PROFILE"
COPY . .
# Cargo goes by file times, and would take the empty crates for the newer ones.
RUN find . -type f -exec touch {} + && \
    cargo install --locked --path ops/cli --profile "$CARGO_PROFILE" --root /out && \
    rm -r /target

FROM ${DEBIAN_IMAGE} AS seine
# The authorities come from Debian's updates, since those of a base image may be years old.
RUN test -s /etc/ssl/certs/ca-certificates.crt || { apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates libssl3 && rm -rf /var/lib/apt/lists; }
RUN useradd --uid 10001 --user-group --create-home seine
COPY --from=build /out/bin/ /usr/local/bin/
USER 10001:10001
WORKDIR /home/seine
CMD ["seine", "--help"]

FROM ${BROWSER_IMAGE} AS renderer
RUN command -v chromium-headless-shell || { apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates chromium-headless-shell fonts-liberation libssl3 && \
    rm -rf /var/lib/apt/lists; }
RUN useradd --uid 10001 --user-group --create-home seine
COPY --from=build /out/bin/seine /out/bin/seine-renderer /usr/local/bin/
USER 10001:10001
WORKDIR /home/seine
CMD ["seine-renderer"]

# The old builder builds every stage before its target, so the default one comes before the renderer, and is named here.
FROM seine
