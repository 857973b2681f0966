"""Finds the files that `ops/install --tests` has put in place."""

import os
from pathlib import Path

from processes import Failure


def tools() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "seine"


def python() -> Path:
    """Returns the Python that has Django."""
    return tools() / "venv/bin/python"


def find(pattern: str) -> Path:
    """Returns a Debian package's file at a path such as `usr/bin/php[0-9]*`, where the wildcard is for a version."""
    root = tools() / "apps"
    for path in root.glob(pattern):
        return path
    raise Failure(f"{root / pattern} is missing: run `ops/install --tests`")
