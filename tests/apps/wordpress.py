"""WordPress on MariaDB and PHP. The files in `php/` hold its settings and write its content."""

import shutil
from pathlib import Path

import mariadb
import packages
from php import Php
from processes import Processes
from web_server import WebServer

SCRIPTS = Path(__file__).resolve().parent / "php"


def start(processes: Processes, server: WebServer, staging: bool, outside: str | None) -> list[str]:
    """Serves the site, and returns the URLs of its content, with the front page first.

    With the origin of an `outside` site, it has broken links, and all its links to other sites lead there.
    """
    root = processes.folder / "wordpress"
    link_files(root)
    database = mariadb.start(processes, "wordpress")

    # WordPress would follow the links to the package, and take that for its root, if it were not told first.
    location = processes.folder / "location.php"
    location.write_text(f"<?php define('ABSPATH', '{root}/'); define('WP_HOME', '{server.origin}');\n")
    php = Php(processes, {"auto_prepend_file": str(location), "mysqli.default_socket": str(database)})

    php.run(SCRIPTS / "install.php", "staging" if staging else "public")
    php.run(SCRIPTS / "write-content.php")
    if outside:
        php.run(SCRIPTS / "plant-faults.php", outside)
        shutil.copy(SCRIPTS / "faults.php", root / "wp-content/mu-plugins")
    content = php.run(SCRIPTS / "list-content.php").splitlines()
    server.start(root, lighttpd_settings(php.start_fastcgi()))
    return content


def link_files(root: Path) -> None:
    """Makes a WordPress folder of links to the package, which is quicker than a copy."""
    package = packages.find("usr/share/wordpress")
    plugins = root / "wp-content/mu-plugins"
    plugins.mkdir(parents=True)
    for path in package.iterdir():
        if path.name not in ("wp-config.php", "wp-content", ".htaccess"):
            (root / path.name).symlink_to(path)
    (root / "wp-content/themes").symlink_to(package / "wp-content/themes")
    shutil.copy(SCRIPTS / "wp-config.php", root)
    shutil.copy(SCRIPTS / "offline.php", plugins)


def lighttpd_settings(php_socket: Path) -> str:
    return f"""
server.modules += ("mod_rewrite", "mod_indexfile", "mod_fastcgi")
index-file.names = ("index.php")
fastcgi.server = (".php" => (("socket" => "{php_socket}")))
# As in WordPress's own .htaccess, whatever is not a file or a real folder goes to index.php.
url.rewrite-if-not-file = ("^/wp-(admin|content|includes)/" => "", "" => "/index.php${{qsa}}")
"""
