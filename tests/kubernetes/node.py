"""A machine of the test's own: new namespaces with no way out, whose root is an unprivileged user outside."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from tools import check, output, works

NAME = "node"
ADDRESS = "10.200.0.1"
# The node's users 0 to 65535 are these outside. No account has such a number.
FIRST_ID = 1_900_000_000
NAMESPACES = ["--user", "--mount", "--net", "--pid", "--uts", "--ipc"]

# The first process prints its id as it is outside, and then collects orphans until its input is closed. When it ends,
# the kernel ends every other process of the node. So nothing goes on running, even if the test is killed.
FIRST_PROCESS = 'read -r id rest </proc/self/stat; echo "$id"; cat; exit'

SETUP = f"""
mount --make-rshared /
mount -t proc proc /proc
for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs $folder; done
hostname {NAME}
ip link set lo up
ip address add {ADDRESS}/32 dev lo
echo 1 >/proc/sys/net/ipv4/ip_forward
"""


def why_impossible() -> str | None:
    if os.geteuid() != 0:
        return "only root can give a user namespace the ids that pods need"
    if not works("unshare", *NAMESPACES, "--map-root-user", "--fork", "--mount-proc", "true"):
        return "this system allows no new user, mount, network and PID namespaces"
    _, _, count = Path("/proc/self/uid_map").read_text().split()[:3]
    if int(count) < FIRST_ID + 65536:
        return "this is a user namespace already, with too few ids for another"
    return None


class Node:
    """`folder` is the only place on the machine that the node can write to."""

    def __init__(self, folder: Path, programs: Mapping[str, Path]) -> None:
        self.folder = folder
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        self.environment = {
            "PATH": f"{folder}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(folder),
            "KUBECONFIG": f"{folder}/kubeconfig",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        folder.chmod(0o755)
        os.chown(folder, FIRST_ID, FIRST_ID)
        self.make_folder("logs")
        # The node's users may not enter the home folder in which the programs are cached.
        for name, file in programs.items():
            link_or_copy(file.resolve(), self.make_folder("bin") / name)

    def __enter__(self) -> Self:
        command = ["unshare", *NAMESPACES, "--fork", "sh", "-c", FIRST_PROCESS]
        self.first = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        assert self.first.stdout
        self.id = int(self.first.stdout.readline())
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{self.id}/{name}").write_text(f"0 {FIRST_ID} 65536")
        self.run("sh", "-ec", SETUP)
        return self

    def __exit__(self, *_: object) -> None:
        self.first.communicate()
        for daemon in self.daemons.values():
            daemon.wait()

    def make_folder(self, name: str) -> Path:
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        os.chown(folder, FIRST_ID, FIRST_ID)
        return folder

    def write(self, name: str, text: str) -> str:
        file = self.folder / name
        file.write_text(text)
        os.chown(file, FIRST_ID, FIRST_ID)
        return str(file)

    def inside(self, command: Sequence[str]) -> list[str]:
        return ["nsenter", f"--target={self.id}", *NAMESPACES, *command]

    def beside(self, command: Sequence[str]) -> list[str]:
        """The command has the node's network and ends with the node, but reads files as the test does."""
        return ["nsenter", f"--target={self.id}", "--net", "--pid", *command]

    def run(self, *command: str) -> str:
        return output(self.inside(command), self.environment).decode()

    def run_beside(self, *command: str) -> str:
        return output(self.beside(command), self.environment).decode()

    def start(self, name: str, command: Sequence[str]) -> None:
        with (self.folder / "logs" / name).open("wb") as log:
            self.daemons[name] = subprocess.Popen(
                command, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def check_daemons(self) -> None:
        for name, daemon in self.daemons.items():
            if daemon.poll() is not None:
                check(False, f"{name} has exited:\n{self.end_of_log(name)}")

    def end_of_log(self, name: str) -> str:
        return "\n".join((self.folder / "logs" / name).read_text(errors="replace").splitlines()[-15:])


def link_or_copy(file: Path, to: Path) -> None:
    if file.stat().st_dev == to.parent.stat().st_dev:
        to.hardlink_to(file)
    else:
        shutil.copy(file, to)
