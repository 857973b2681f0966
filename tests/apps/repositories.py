"""Small git repositories, whose commits have the same ids every time."""

from dataclasses import dataclass
from pathlib import Path

from processes import Processes

MAIN = "main"
TAG = "v1.0"
FIRST_COMMIT_TIME = 1_646_125_200
DAY = 86_400

# Each commit is a branch and the one file that it changes. A branch starts from the latest commit of MAIN.
HISTORIES = {
    "acme": [
        (MAIN, "README.md"),
        (MAIN, "src/main/App.java"),
        (MAIN, "src/main/acme/src/main/Core.java"),
        (MAIN, "docs/map.jpg"),
        (MAIN, "README.md"),
        (MAIN, "src/main/App.java"),
        ("next", "src/main/App.java"),
        ("next", "NEWS"),
        (MAIN, "src/test/AppTest.java"),
        (MAIN, "src/main/acme/src/main/Core.java"),
        (MAIN, "docs/map.jpg"),
        (MAIN, "README.md"),
    ],
    "notes": [
        (MAIN, "README"),
        (MAIN, "2022/march.txt"),
        (MAIN, "logo.png"),
    ],
}


@dataclass
class Repository:
    processes: Processes
    path: Path

    def git(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        return self.processes.run(["git", "--git-dir", self.path, *arguments], stdin).splitlines()


def create(processes: Processes, folder: Path) -> list[Repository]:
    repositories = []
    for name, history in HISTORIES.items():
        repository = Repository(processes, folder / name)
        repository.path.mkdir(parents=True)
        repository.git("init", "--bare", "--template=", f"--initial-branch={MAIN}")
        repository.git("fast-import", "--quiet", stdin=import_commands(history).encode())
        (repository.path / "description").write_text(f"The {name} project\n")
        repositories.append(repository)
    return repositories


def import_commands(history: list[tuple[str, str]]) -> str:
    """Writes a history in the language of git-fast-import(1), and tags its second commit."""
    commands = ""
    branches = {MAIN}
    for number, (branch, path) in enumerate(history, start=1):
        commands += f"commit refs/heads/{branch}\nmark :{number}\ncommitter {signature(number)}\n"
        commands += data(f"Write version {number} of {path}\n")
        if branch not in branches:
            branches.add(branch)
            commands += f"from refs/heads/{MAIN}\n"
        commands += f"M 644 inline {path}\n"
        commands += data(f"This is {path}.\nIt was last changed by commit number {number}.\n")
    commands += f"tag {TAG}\nfrom :2\ntagger {signature(2)}\n"
    commands += data("The first release\n")
    return commands


def signature(day: int) -> str:
    return f"Ada <ada@example.com> {FIRST_COMMIT_TIME + day * DAY} +0000"


def data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
