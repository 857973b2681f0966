"""Runs programs so that none of them outlives this one."""

import os
import socket
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Self

Command = Sequence[str | Path]

# The kernel kills the program when this process ends, even by SIGKILL.
PARENT_DEATH = ["setpriv", "--pdeathsig", "KILL"]


class Failure(Exception):
    """The site cannot be served, and the message says why."""


class Processes:
    """The programs of one site. They work in its folder, and write their messages to one file there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.messages = folder / "messages.log"
        self.servers: list[subprocess.Popen[bytes]] = []
        # The user's own settings of git, PHP and MariaDB must not reach the programs.
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
        # The servers behind these sockets ask for no password, so other users are kept out.
        self.sockets = folder / "sockets"
        self.sockets.mkdir(mode=0o700)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Nothing in the folder is used again, so no server needs time to save it.
        for server in reversed(self.servers):
            server.kill()
            server.wait()

    def start(self, command: Command, listener: socket.socket | None = None) -> subprocess.Popen[bytes]:
        """Starts a server, with `listener` as its stdin."""
        with self.messages.open("ab") as messages:
            server = subprocess.Popen(
                [*PARENT_DEATH, *command],
                stdin=listener.fileno() if listener else subprocess.DEVNULL,
                stdout=messages,
                stderr=messages,
                cwd=self.folder,
                env=self.environment,
            )
        self.servers.append(server)
        return server

    def run(self, command: Command, stdin: bytes = b"") -> str:
        """Runs a program to its end, and returns what it printed."""
        with self.messages.open("ab") as messages:
            result = subprocess.run(
                [*PARENT_DEATH, *command],
                input=stdin,
                check=False,
                stdout=subprocess.PIPE,
                stderr=messages,
                cwd=self.folder,
                env=self.environment,
            )
        output = result.stdout.decode()
        if result.returncode != 0:
            raise self.failure(f"{command[0]} failed: {output}")
        return output

    def failure(self, reason: str) -> Failure:
        return Failure(f"{reason}\n{self.messages.read_text(errors='replace')}")
