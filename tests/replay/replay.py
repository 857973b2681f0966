"""NAME.wacz is valid and lists every page of NAME.jsonl, and pywb and Chromium replay it.

NAME.cdxj replays too, from the archive's own segments. FILES is the folder that the site served.

usage: replay.py NAME ARCHIVE FILES PORT
"""

import gzip
import json
import re
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zipfile import ZIP_STORED, ZipFile

TOOLS = Path(sys.executable).parent
# The rule is in basic.css, which a page reaches through a chain of @import.
PROBE = """<!doctype html><body><iframe src="/wacz/{url}" onload="
  const item = this.contentDocument.querySelector('div.related li:not(.right)');
  document.body.append('display=' + getComputedStyle(item).display)"></iframe>"""

Row = dict[str, Any]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_package(path: str, pages: list[Row]) -> None:
    assert "Validation succeeded" in run(TOOLS / "wacz", "validate", "-f", path)
    with ZipFile(path) as package:
        assert all(file.compress_type == ZIP_STORED for file in package.infolist())
        listed = [json.loads(line) for line in package.read("pages/pages.jsonl").splitlines()[1:]]
        blocks, summary = package.read("indexes/index.cdx.gz"), package.read("indexes/index.idx")
    assert {it["url"]: it.get("title") for it in listed} == {it["url"]: it["title"] for it in pages}
    assert len(listed) == len(pages)

    lines = []
    for entry in summary.splitlines()[1:]:
        key, timestamp, written = entry.split(b" ", 2)
        place = json.loads(written)
        block = gzip.decompress(blocks[place["offset"] :][: place["length"]])
        assert block.startswith(b"%s %s {" % (key, timestamp))
        lines += block.splitlines()
    assert lines == sorted(gzip.decompress(blocks).splitlines())


def start_pywb(name: str, archive: str, port: int) -> subprocess.Popen[bytes]:
    run(TOOLS / "wb-manager", "init", "wacz")
    run(TOOLS / "wb-manager", "add", "--unpack-wacz", "wacz", f"{name}.wacz")
    collections = {"cdxj": {"index_paths": f"./{name}.cdxj", "archive_paths": f"{archive}/"}}
    Path("config.yaml").write_text(json.dumps({"collections": collections, "framed_replay": False}))
    command = [str(TOOLS / "wayback"), "--bind", "127.0.0.1", "--port", str(port)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def wait_for(pywb: subprocess.Popen[bytes], port: int) -> None:
    while True:
        assert pywb.poll() is None, "pywb has stopped"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)


def check_bytes(collection: str, rows: list[Row], files: Path, port: int) -> None:
    for row in rows:
        timestamp = re.sub(r"\D", "", row["fetched_at"])[:14]
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", f"/{collection}/{timestamp}id_/{row['url']}")
        response = connection.getresponse()
        assert response.status == 200, (collection, row["url"], response.status)
        assert response.read() == (files / urlsplit(row["url"]).path[1:]).read_bytes(), (collection, row["url"])
        connection.close()


def check_styles(url: str, port: int) -> None:
    Path("static/probe.html").write_text(PROBE.format(url=url))
    page = run(
        "chromium-headless-shell",
        "--no-sandbox",
        "--no-proxy-server",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={Path('chromium').absolute()}",
        "--dump-dom",
        f"http://127.0.0.1:{port}/static/probe.html",
    )
    assert "display=inline" in page, page


def main(name: str, archive: str, files: str, port: int) -> None:
    rows = [json.loads(line) for line in Path(f"{name}.jsonl").read_bytes().splitlines()]
    content = [row for row in rows if row["status"] in (200, 304)]
    pages = [row for row in content if row["kind"] == "page" and row["content_type"].startswith("text/html")]
    assert any(row["url"].endswith("/basic.css") for row in content), "the style that is probed is not in the archive"
    # pywb 2.10 wraps an empty script in its own code and still says `Content-Length: 0`. Chromium takes the surplus
    # for the answer to its next request on that connection, and so loses a file that is now and then a style sheet.
    empty = [row["url"] for row in rows if row["kind"] == "asset" and row["bytes"] == 0]
    assert not empty, f"the site must give these a body, or pywb may garble the next response: {empty}"
    check_package(f"{name}.wacz", pages)
    pywb = start_pywb(name, archive, port)
    try:
        wait_for(pywb, port)
        check_bytes("wacz", content, Path(files), port)
        check_bytes("cdxj", [row for row in content if not row["original_warc_file"]][::10], Path(files), port)
        check_styles(next(row["url"] for row in pages if row["url"].endswith("/library/os.html")), port)
    finally:
        pywb.kill()
        pywb.wait()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))
