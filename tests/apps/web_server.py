"""lighttpd, which serves each application's files and passes the other requests on to it."""

import http.client
import socket
import time
from pathlib import Path

import packages
from processes import Processes

# lighttpd takes its socket as systemd would pass it. No other program can then take the port while the site is set up.
SOCKET_ACTIVATION = ["sh", "-c", 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3<&0 </dev/null', "sh"]


class WebServer:
    def __init__(self, processes: Processes, listener: socket.socket) -> None:
        self.processes = processes
        self.listener = listener
        self.address, self.port = listener.getsockname()
        self.origin = f"http://{self.address}:{self.port}"
        self.log = processes.folder / "access.log"

    def start(self, document_root: Path, application_settings: str) -> None:
        self.log.touch()
        settings = self.processes.folder / "lighttpd.conf"
        settings.write_text(self.common_settings(document_root) + application_settings)
        lighttpd = packages.find("usr/sbin/lighttpd")
        modules = packages.find("usr/lib/lighttpd")
        self.processes.start([*SOCKET_ACTIVATION, lighttpd, "-D", "-f", settings, "-m", modules], self.listener)
        # If lighttpd fails, connections must be refused and not wait in our copy of the socket.
        self.listener.close()

    def common_settings(self, document_root: Path) -> str:
        return f"""
server.systemd-socket-activation = "enable"
server.bind = "{self.address}"
server.port = {self.port}
server.document-root = "{document_root}"
server.upload-dirs = ("{self.processes.folder}")
server.modules = ("mod_accesslog")
# lighttpd holds lines back for seconds on their way to a file, but not to a pipe.
accesslog.filename = "|exec cat >>{self.log.name}"
accesslog.format = "%r %>s"
mimetype.assign = (
    ".css" => "text/css",
    ".gif" => "image/gif",
    ".html" => "text/html",
    ".ico" => "image/vnd.microsoft.icon",
    ".js" => "text/javascript",
    ".png" => "image/png",
    ".svg" => "image/svg+xml",
    ".txt" => "text/plain",
    ".xml" => "application/xml",
)
"""

    def check(self, url: str) -> None:
        """Fails unless the URL answers 200, and then empties the log."""
        connection = http.client.HTTPConnection(self.address, self.port, timeout=120)
        try:
            connection.request("GET", url.removeprefix(self.origin))
            response = connection.getresponse()
            response.read()
        except (OSError, http.client.HTTPException) as error:
            raise self.processes.failure(f"{url} does not answer: {error}") from error
        finally:
            connection.close()
        if response.status != 200:
            raise self.processes.failure(f"{url} answers {response.status}")

        # A request is logged just after its response is sent.
        deadline = time.monotonic() + 120
        while self.log.stat().st_size == 0:
            if time.monotonic() > deadline:
                raise self.processes.failure("lighttpd logs no requests")
            time.sleep(0.01)
        self.log.write_text("")
