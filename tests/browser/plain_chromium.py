"""Chromium as Playwright starts it, with the network. It finds no host but those on loopback."""

import shutil

ONLY_LOOPBACK = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*"]
FLAGS = [*ONLY_LOOPBACK, "--no-proxy-server"]
PATIENCE_MS = 120_000


def program() -> str:
    found = shutil.which("chromium-headless-shell")
    assert found, "chromium-headless-shell is not installed: use ops/test"
    return found
