"""Images made of this machine's files, under the names that the chart asks for by default.

They have the users and paths of the Dockerfile's images and of the official ones, with BusyBox for their tools.
"""

import hashlib
import io
import json
import platform
import re
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import programs
from cluster import PAUSE_IMAGE
from tools import output

# Two names for one image, so that an upgrade has a new one to roll out.
SEINE = "seine:local"
NEXT_SEINE = "seine:next"
RENDERER = "seine-renderer:local"
NATS = "nats:2.15.1-alpine"
REDIS = "redis:7.4.7-alpine"

TOOLS = ["sh", "sleep", "timeout", "grep", "cat"]
STAGES = ["scheduler", "politeness", "fetcher", "parser", "dedup", "archiver"]
FONTS = [Path("/etc/fonts"), Path("/usr/share/fonts/truetype/liberation")]

Files = Mapping[str, Path]


def build(folder: Path, busybox: Path) -> Path:
    """Returns one archive of all images, in the format of `docker save`."""
    binaries = stripped(folder, ["seine", *(f"seine-{stage}" for stage in [*STAGES, "renderer"])])
    servers = {name: programs.find(name) for name in ("nats-server", "redis-server", "redis-cli")}
    bash = programs.find("bash")
    browser = files_under(programs.CHROMIUM.parent, *FONTS)
    # Chromium loads NSS's modules by name, so `ldd` does not list them.
    nss = next(library for library in libraries([programs.CHROMIUM]).values() if library.name == "libnss3.so").parent
    modules = [file for pattern in ("libsoftokn3.so", "libfreebl*3.so") for file in nss.glob(pattern)]
    browser |= {str(file): file for file in modules} | libraries([programs.CHROMIUM, *modules])

    archive = folder / "images.tar"
    with tarfile.open(archive, "w") as tar:
        images = ImageArchive(tar, folder)
        tools = images.add_layer({f"/bin/{name}": busybox for name in TOOLS})
        system = images.add_layer({"/bin/bash": bash} | libraries([bash, *binaries.values(), *servers.values()]))
        certificates = images.add_layer({name: Path(name) for name in ["/etc/ssl/certs/ca-certificates.crt"]})
        debian = [tools, system, certificates]
        renderer = images.add_layer(on_path({"seine-renderer": binaries.pop("seine-renderer")}) | browser)
        server_layer = images.add_layer(on_path(servers))
        # The shell collects orphans, as the real `pause` does.
        images.add_image([PAUSE_IMAGE], [tools], Cmd=["sh", "-c", "sleep 1000000; exit"])
        images.add_image([NATS, REDIS], [tools, system, server_layer])
        images.add_image([SEINE, NEXT_SEINE], [*debian, images.add_layer(on_path(binaries))], User="10001:10001")
        images.add_image([RENDERER], [*debian, renderer], User="10001:10001")
        images.finish()
    archive.chmod(0o644)
    return archive


def stripped(folder: Path, names: list[str]) -> dict[str, Path]:
    """Most of a debug build is symbols, which would be copied several times on their way into the cluster."""
    for name in names:
        output(["strip", "-o", str(folder / name), str(programs.seine_binaries() / name)])
    return {name: folder / name for name in names}


def on_path(files: Files) -> dict[str, Path]:
    return {f"/usr/local/bin/{name}": file for name, file in files.items()}


def files_under(*folders: Path) -> dict[str, Path]:
    return {str(file): file for folder in folders for file in folder.rglob("*") if file.is_file()}


def libraries(binaries: Iterable[Path]) -> dict[str, Path]:
    # `ldd` fails for a static program, which needs no library.
    listed = output(["sh", "-c", 'ldd "$@" || true', "sh", *map(str, binaries)]).decode()
    return {name: Path(name) for name in re.findall(r"\s(/\S+) \(0x", listed)}


class ImageArchive:
    def __init__(self, tar: tarfile.TarFile, scratch: Path) -> None:
        self.tar = tar
        self.scratch = scratch
        self.manifest: list[object] = []

    def add_layer(self, files: Files) -> str:
        """Returns its digest, which is also its name in the archive."""
        layer = self.scratch / "layer.tar"
        with tarfile.open(layer, "w") as tar:
            for name, file in files.items():
                entry = tarfile.TarInfo(name.lstrip("/"))
                entry.size, entry.mode = file.stat().st_size, 0o755
                with file.open("rb") as content:
                    tar.addfile(entry, content)
        with layer.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        self.tar.add(layer, digest)
        layer.unlink()
        return digest

    def add_image(self, names: list[str], layers: list[str], **config: object) -> None:
        image = {
            "os": "linux",
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], **config},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in layers]},
        }
        file = f"image-{len(self.manifest)}.json"
        self.add_json(file, image)
        self.manifest.append({"Config": file, "RepoTags": names, "Layers": layers})

    def finish(self) -> None:
        self.add_json("manifest.json", self.manifest)

    def add_json(self, name: str, value: object) -> None:
        text = json.dumps(value).encode()
        entry = tarfile.TarInfo(name)
        entry.size = len(text)
        self.tar.addfile(entry, io.BytesIO(text))
