"""PHP, with the extensions that WordPress needs."""

import socket
from pathlib import Path

import packages
from processes import Processes

EXTENSIONS = ["ctype", "iconv", "mysqlnd", "mysqli", "xml", "dom", "simplexml"]


class Php:
    def __init__(self, processes: Processes, settings: dict[str, str]) -> None:
        self.processes = processes
        extensions = packages.find("usr/lib/php/*/mysqli.so").parent
        self.options = ["-n", "-d", f"extension_dir={extensions}", "-d", "display_errors=0", "-d", "log_errors=1"]
        for extension in EXTENSIONS:
            self.options += ["-d", f"extension={extension}"]
        for name, value in settings.items():
            self.options += ["-d", f"{name}={value}"]

    def run(self, script: Path, *arguments: str) -> str:
        return self.processes.run([packages.find("usr/bin/php[0-9]*"), *self.options, script, *arguments])

    def start_fastcgi(self) -> Path:
        """Starts one process that answers every request, and returns its socket."""
        path = self.processes.sockets / "php"
        # By default the process ends after 500 requests, and expects to be started again.
        no_request_limit = ["env", "PHP_FCGI_MAX_REQUESTS=0"]
        # opcache compiles each file once. By default it leaves out the files that have only just been written.
        opcache = ["-d", "zend_extension=opcache", "-d", "opcache.validate_timestamps=0"]
        opcache += ["-d", "opcache.file_update_protection=0", "-d", f"opcache.lockfile_path={self.processes.folder}"]
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            listener.listen(1024)
            program = packages.find("usr/bin/php-cgi[0-9]*")
            self.processes.start([*no_request_limit, program, *self.options, *opcache], listener)
        return path
