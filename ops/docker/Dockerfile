# One image with all eight binaries, and with `--target renderer` another that has Chromium too. Build them from the
# repository's root. The bases must be the same Debian release, since the binaries link to its C library and its OpenSSL.
ARG RUST_IMAGE=rust:1.95.0-slim-bookworm
ARG DEBIAN_IMAGE=debian:12.11-slim
ARG BROWSER_IMAGE=${DEBIAN_IMAGE}

FROM ${RUST_IMAGE} AS build
RUN pkg-config --exists openssl 2>/dev/null || \
    { apt-get update && apt-get install -y --no-install-recommends libssl-dev pkg-config; }
# Their folder is named after the processor, so they are gathered here for the image to copy.
RUN mkdir /libraries && cd "$(pkg-config --variable=libdir openssl)" && cp libssl.so.3 libcrypto.so.3 /libraries/
ARG CARGO_PROFILE=release
WORKDIR /src
COPY . .
# Cargo goes by file times, and the cache may be from another checkout. Touching the sources has it build
# Seine's own crates again, and keep their dependencies.
RUN --mount=type=cache,id=seine-crates,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=seine-target,target=/target,sharing=locked \
    find . -type f -exec touch {} + && \
    CARGO_INCREMENTAL=0 cargo install --locked --path ops/cli --profile "$CARGO_PROFILE" \
        --target-dir /target --root /out

FROM ${BROWSER_IMAGE} AS renderer
RUN command -v chromium-headless-shell || { apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates chromium-headless-shell fonts-liberation libssl3 && \
    rm -rf /var/lib/apt/lists; }
RUN useradd --uid 10001 --user-group --create-home seine
COPY --from=build /out/bin/seine /out/bin/seine-renderer /usr/local/bin/
USER 10001:10001
WORKDIR /home/seine
CMD ["seine-renderer"]

FROM ${DEBIAN_IMAGE}
RUN useradd --uid 10001 --user-group --create-home seine
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /libraries/ /usr/lib/
COPY --from=build /out/bin/ /usr/local/bin/
USER 10001:10001
WORKDIR /home/seine
CMD ["seine", "--help"]
