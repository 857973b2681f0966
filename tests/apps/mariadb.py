"""MariaDB, set to start quickly and to use little memory."""

import socket
import time
from pathlib import Path

import packages
from processes import Processes


def start(processes: Processes, database: str) -> Path:
    """Starts a server with one empty database, and returns its socket once it takes connections."""
    data = processes.folder / "mariadb"
    (data / database).mkdir(parents=True)
    path = processes.sockets / "mariadb"
    server = processes.start(
        [
            packages.find("usr/sbin/mariadbd"),
            "--no-defaults",
            f"--basedir={packages.find('usr')}",
            f"--datadir={data}",
            f"--socket={path}",
            "--skip-networking",
            # This lets root run the server, and is ignored for other users.
            "--user=root",
            # Without accounts and InnoDB, there are no system tables to create first.
            "--skip-grant-tables",
            "--skip-innodb",
            "--default-storage-engine=MyISAM",
            "--skip-sync-frm",
            "--key-buffer-size=4M",
            "--aria-pagecache-buffer-size=4M",
        ]
    )
    while not is_listening(path):
        if server.poll() is not None:
            raise processes.failure("MariaDB did not start")
        time.sleep(0.02)
    return path


def is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0
