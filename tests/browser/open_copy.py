"""Checks a folder export against its live site, and prints each fault.

Every link and asset of every page must lead to a file of the copy, unless the site has none either. Every STEP-th page
is also opened in Chromium, which must ask no site for anything.

usage: open_copy.py FOLDER SITE STEP
"""

import re
import sys
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote, urldefrag, urljoin, urlsplit
from urllib.request import ProxyHandler, build_opener
from urllib.robotparser import RobotFileParser

from playwright.sync_api import sync_playwright

import plain_chromium

CSS_URL = re.compile(r"""url\(\s*["']?([^"')]+)""")


class References(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: set[str] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name in ("href", "src", "poster"):
                self.found.add(value)
            elif value and name == "srcset":
                self.found.update(candidate.split()[0] for candidate in value.split(", "))


def urls_in(file: Path) -> set[str]:
    text = file.read_text(errors="replace")
    if file.suffix == ".css":
        written = set(CSS_URL.findall(text))
    else:
        references = References()
        references.feed(text)
        written = references.found
    return {urljoin(file.as_uri(), href) for href in {urldefrag(href).url for href in written}}


@cache
def robots_txt(url: str) -> RobotFileParser:
    rules = RobotFileParser()
    try:
        with build_opener(ProxyHandler({})).open(url) as response:
            rules.parse(response.read().decode().splitlines())
    except HTTPError:
        rules.parse([])
    return rules


def has_content(url: str) -> bool:
    """For a crawler, which gets nothing that robots.txt forbids."""
    if not robots_txt(urljoin(url, "/robots.txt")).can_fetch("seine", url):
        return False
    try:
        with build_opener(ProxyHandler({})).open(url):
            return True
    except HTTPError:
        return False


def fault_of(url: str, site_folder: Path, site: str) -> str | None:
    if url.startswith(site):
        return f"the copy leaves {url} to the site" if has_content(url) else None
    if not url.startswith("file:"):
        return None
    path = Path(unquote(urlsplit(url).path))
    if path.is_file():
        return None
    if path.is_relative_to(site_folder):
        on_site = urljoin(site, str(path.relative_to(site_folder))).replace("@", "?")
        return f"the copy lacks {on_site}" if has_content(on_site) else None
    # The assets of other hosts are out of the test's reach, but their paths must be within the copy.
    return None if path.is_relative_to(site_folder.parent) else f"{url} is outside the copy"


def open_in_chromium(pages: list[Path]) -> tuple[set[str], list[str]]:
    """Gives all URLs that the pages have asked for, and the pages that show without a style sheet."""
    requested: set[str] = set()
    unstyled = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=plain_chromium.program(), args=plain_chromium.FLAGS)
        page = browser.new_page()
        page.set_default_timeout(plain_chromium.PATIENCE_MS)
        page.on("request", lambda request: requested.add(request.url))
        for file in pages:
            page.goto(file.as_uri())
            if not page.evaluate("[...document.styleSheets].some((sheet) => sheet.href)"):
                unstyled.append(str(file))
    return requested, unstyled


def main(folder: Path, site: str, step: int) -> None:
    site_folder = folder / urlsplit(site).netloc.replace(":", "+")
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".html", ".css"))
    pages = [file for file in files if file.suffix == ".html" and b"stylesheet" in file.read_bytes()]
    assert pages, "the copy has no page with a style sheet"
    requested, unstyled = open_in_chromium(pages[::step])

    faults = [f"{page} has no styles" for page in unstyled]
    faults += [f"Chromium has asked for {url}" for url in requested if url.startswith(site)]
    for url in sorted(requested.union(*map(urls_in, files))):
        if fault := fault_of(url, site_folder, site):
            faults.append(fault)
    print("\n".join(faults))
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2], int(sys.argv[3]))
