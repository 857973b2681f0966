"""Test sites that log their requests. Run as a program, this serves them.

Page 0 links to the next LANES pages, and each of those starts a chain, so that one lost link loses all the pages
after it. The chains have no end until the test names the last page. So the crawl is still under way at every step,
however fast or slow the machine is.
"""

import json
import sys
import time
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOSTS = [f"site{number}.test" for number in range(12)]
LANES = 4
# Its one page gets its title from a script. Its requests are not logged.
APP = "app.test"
APP_PAGE = b"<!doctype html><title>Loading</title><h1>An app</h1><script>document.title = 'Ren' + 'dered'</script>"


@dataclass(frozen=True)
class Request:
    host: str
    path: str
    client: str
    started: float
    answered: float


def read_log(folder: Path) -> list[Request]:
    # What follows the last line break is still being written.
    lines = (folder / "requests").read_text().split("\n")[:-1]
    return [Request(**json.loads(line)) for line in lines]


def end_soon(folder: Path) -> int:
    """Names a last page, well beyond every link that has been served, and returns its number."""
    last = max(int(request.path[1:]) for request in read_log(folder) if request.path[1:].isdigit()) + 4 * LANES
    (folder / "last.new").write_text(str(last))
    (folder / "last.new").rename(folder / "last")
    return last


def title(host: str, number: int) -> str:
    return f"Page {number} of {host}"


def page(host: str, number: int, last: int) -> bytes:
    onward = range(1, LANES + 1) if number == 0 else [number + LANES]
    links = "".join(f'<a href="/{target}">more</a>' for target in [0, *onward] if target <= last)
    return f"<!doctype html><title>{title(host, number)}</title>{links}".encode()


def serve(folder: Path) -> None:
    log = (folder / "requests").open("ab", buffering=0)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            started = time.monotonic()
            host, name = self.headers["Host"], self.path[1:]
            last = int((folder / "last").read_text()) if (folder / "last").exists() else sys.maxsize
            body = page(host, int(name), last) if name.isdigit() else b""
            # Timed before the response leaves, so that a slow server cannot make a gap look short.
            request = Request(host, self.path, self.client_address[0], started, time.monotonic())
            if host != APP:
                log.write(json.dumps(asdict(request)).encode() + b"\n")
            elif not name:
                body = APP_PAGE
            self.send_response_only(200 if body else 404)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("", 80), Handler).serve_forever()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
