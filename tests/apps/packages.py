"""Finds the files of the Debian packages that `ops/install --tests` has unpacked."""

import os
from pathlib import Path

from processes import Failure


def find(pattern: str) -> Path:
    """Returns the file at a path such as `usr/bin/php[0-9]*`, where the wildcard stands for a version."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    root = data / "seine/apps"
    for path in root.glob(pattern):
        return path
    raise Failure(f"{root / pattern} is missing: run `ops/install --tests`")
