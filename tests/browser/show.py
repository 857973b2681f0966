"""Prints, as JSON, the links and the text that plain Chromium shows at each URL once SELECTOR is there.

usage: [PROXY=ADDRESS] show.py SELECTOR URL…
"""

import json
import os
import sys

from playwright.sync_api import sync_playwright

import plain_chromium

READ = """() => ({
  links: [...document.links].map((link) => link.href),
  text: document.body.innerText,
  main: document.querySelector("main")?.innerText ?? "",
})"""


def main(selector: str, *urls: str) -> None:
    shown = {}
    flags = plain_chromium.FLAGS
    if proxy := os.environ.get("PROXY"):
        flags = [*plain_chromium.ONLY_LOOPBACK, f"--proxy-server={proxy}", "--proxy-bypass-list=<-loopback>"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=plain_chromium.program(), args=flags)
        for url in urls:
            page = browser.new_page()
            page.set_default_timeout(plain_chromium.PATIENCE_MS)
            page.goto(url)
            page.wait_for_selector(selector, state="attached")
            shown[url] = page.evaluate(READ)
            page.close()
    print(json.dumps(shown))


if __name__ == "__main__":
    main(*sys.argv[1:])
