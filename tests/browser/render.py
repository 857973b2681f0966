"""Renders each URL with Playwright, in a new context, and prints how many had content. It is the benchmark's peer.

It does the least that gives a page's DOM: it waits only for SELECTOR, and does not scroll.

usage: render.py TABS SELECTOR URL…
"""

import asyncio
import sys
from collections.abc import Iterator

from playwright.async_api import Browser, async_playwright

import plain_chromium


async def render_in_turn(browser: Browser, selector: str, urls: Iterator[str]) -> int:
    rendered = 0
    for url in urls:
        context = await browser.new_context()
        context.set_default_timeout(plain_chromium.PATIENCE_MS)
        page = await context.new_page()
        await page.goto(url)
        await page.wait_for_selector(selector, state="attached")
        rendered += bool(await page.content())
        await context.close()
    return rendered


async def main(tabs: str, selector: str, *urls: str) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=plain_chromium.program(), args=plain_chromium.FLAGS)
        remaining = iter(urls)
        print(sum(await asyncio.gather(*(render_in_turn(browser, selector, remaining) for _ in range(int(tabs))))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
