"""Finding and installing the programs that the cluster and its images are made of."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools import ROOT, Failure, check, output, say, works

DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "seine"
SEARCH_PATH = f"{DATA}/bin:{os.environ['PATH']}:/usr/sbin:/sbin"
CHROMIUM = Path("/usr/lib/chromium/chromium-headless-shell")

FROM_CONDA_FORGE = [
    "kubernetes-server=1.34.3",
    "kubernetes-node=1.34.3",
    "kubernetes-client=1.34.3",
    "kubernetes-helm=4.2.0",
    "etcd=3.4.16",
    "coredns=1.8.4",
]
# Installing these would start a service, or replace the containerd of the machine's Docker.
UNPACKED_FROM_DEBIAN = ["containerd", "runc", "containernetworking-plugins", "busybox-static"]
# Each package is named with a program that it brings. None of them starts a service.
INSTALLED_FROM_DEBIAN = {"iptables": "iptables", "iproute2": "ip", "openssl": "openssl", "binutils": "strip"}


def find(name: str) -> Path:
    found = shutil.which(name, path=SEARCH_PATH)
    if found is None:
        raise Failure(f"{name} is not installed")
    return Path(found)


def seine_binaries() -> Path:
    folder = Path(os.environ.get("SEINE_TEST_BINARIES") or ROOT / "target/debug").resolve()
    check((folder / "seine").exists(), f"{folder} has no `seine`: run `cargo build`, or set SEINE_TEST_BINARIES")
    return folder


def install() -> dict[str, Path]:
    """Returns the cluster's programs by their names."""
    if not (all(map(is_installed, ["nats-server", "redis-server"])) and CHROMIUM.exists()):
        say("Installing NATS, Redis and Chromium")
        output([f"{ROOT}/ops/install", "--browser"], seconds=900)
    wanted = INSTALLED_FROM_DEBIAN | {"redis-tools": "redis-cli"}
    if missing := [package for package, program in wanted.items() if not is_installed(program)]:
        say(f"Installing {', '.join(missing)}")
        update_package_lists()
        output(
            ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "--no-install-recommends", *missing]
        )

    conda = cached(FROM_CONDA_FORGE, create_conda_environment)
    debian = cached(UNPACKED_FROM_DEBIAN, unpack_debian_packages)
    folders = [conda / "bin", *(debian / name for name in ("bin", "usr/bin", "usr/sbin", "usr/lib/cni"))]
    return {file.name: file for folder in folders for file in folder.glob("*") if file.is_file()}


def is_installed(program: str) -> bool:
    return shutil.which(program, path=SEARCH_PATH) is not None


def cached(packages: list[str], fill: Callable[[list[str], Path], None]) -> Path:
    """The folder is named after the packages, so that a change of version installs them again."""
    folder = DATA / "kubernetes" / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    if not (folder / "complete").exists():
        say(f"Fetching {', '.join(packages)}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        fill(packages, folder)
        (folder / "complete").touch()
    return folder


def create_conda_environment(packages: list[str], folder: Path) -> None:
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if conda is None:
        raise Failure("install micromamba, so that this test can fetch Kubernetes")
    options = ["-q", "-y", "-p", str(folder), "--override-channels", "-c", "conda-forge"]
    output([conda, "create", *options, *packages], seconds=900)


def unpack_debian_packages(packages: list[str], folder: Path) -> None:
    update_package_lists()
    with tempfile.TemporaryDirectory() as downloads:
        output(["env", f"--chdir={downloads}", "apt-get", "-o", "APT::Sandbox::User=root", "download", *packages])
        for package in Path(downloads).iterdir():
            output(["dpkg-deb", "--extract", str(package), str(folder)])


def update_package_lists() -> None:
    check(is_installed("apt-get"), "this test takes packages from Debian, and there is no apt-get")
    # One broken source of a third party should not stop the test. If Debian's is broken, the next step says so.
    works("apt-get", "update")
