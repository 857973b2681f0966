"""cgit, with Debian's settings and at Debian's path, /cgit/."""

from pathlib import Path

import packages
import repositories
from processes import Processes
from repositories import MAIN, TAG, Repository
from web_server import WebServer


def start(processes: Processes, server: WebServer, follow: bool) -> list[str]:
    """Serves the site, and returns the URLs of its content, with the front page first."""
    folder = processes.folder / "repositories"
    front_page = f"{server.origin}/cgit/"
    content = [front_page]
    for repository in repositories.create(processes, folder):
        for page in pages(repository):
            content.append(f"{front_page}{repository.path.name}/{page}")

    settings = packages.find("etc/cgitrc").read_text()
    if follow:
        settings += "robots=index, follow\n"
    settings += f"scan-path={folder}\n"
    cgitrc = processes.folder / "cgitrc"
    cgitrc.write_text(settings)

    # This folder holds cgit's own robots.txt.
    static_files = packages.find("usr/share/cgit")
    server.start(static_files, lighttpd_settings(cgitrc, static_files))
    return content


def pages(repository: Repository) -> list[str]:
    """Lists a repository's content, spelled as cgit's links spell it. Its files are those of the main branch."""
    found = ["", "refs/", "log/", "tree/", f"tag/?h={TAG}"]
    for path in repository.git("ls-tree", "-r", "-t", "--name-only", MAIN):
        found.append(f"tree/{path}")
    for commit in repository.git("rev-list", MAIN):
        found.append(f"commit/?id={commit}")
    for branch in repository.git("branch", "--format=%(refname:short)", "--no-merged", MAIN):
        found.append(f"log/?h={branch}")
        for commit in repository.git("rev-list", f"{MAIN}..{branch}"):
            found.append(f"commit/?h={branch}&id={commit}")
    return found


def lighttpd_settings(cgitrc: Path, static_files: Path) -> str:
    return f"""
server.modules += ("mod_setenv", "mod_alias", "mod_cgi")
alias.url = ("/cgit-css/" => "{static_files}/", "/cgit/" => "{packages.find("usr/lib/cgit/cgit.cgi")}/")
cgi.assign = ("/cgit.cgi" => "")
setenv.set-environment = ("CGIT_CONFIG" => "{cgitrc}")
"""
