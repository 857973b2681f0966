"""A first visit to the console, in Chromium, during which the browser reports no error.

The site goes on for ever until its /finish is asked for. Two of its pages link to /gone, and /hostile has scripts.

usage: tour.py CONSOLE TOKEN SITE
"""

import csv
import re
import shutil
import sys
from urllib.request import urlopen

from playwright.sync_api import Page, expect, sync_playwright

PATIENCE_MS = 120_000
HOSTILE_TITLE = "<script>alert('title')</script>"
CHROMIUM_FLAGS = [
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--metrics-recording-only",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def follow(page: Page, link: str) -> None:
    page.get_by_role("link", name=link, exact=True).click()


def expect_state(page: Page, state: str) -> None:
    expect(page.locator("h1 .badge")).to_have_text(state)


def sign_in(page: Page, console: str, token: str) -> None:
    page.goto(console)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(token)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No jobs yet")).to_be_visible()


def start_job(page: Page, site: str) -> None:
    page.get_by_label("Start from").fill(site)
    page.get_by_label("Delay per request").fill("200ms")
    page.get_by_text("More options").click()
    page.get_by_label("Depth limit").fill("100000")
    page.get_by_role("button", name="Start crawl").click()
    expect_state(page, "running")


def watch_it_advance(page: Page) -> None:
    """The page changes in place, and leaves what the user is typing alone."""
    box, done = page.get_by_label("A URL to explain"), page.locator("#done")
    box.fill("/half-typed")
    before = done.inner_text()
    expect(done).not_to_have_text(before)
    assert int(done.inner_text()) > int(before)
    expect(box).to_have_value("/half-typed")
    expect(box).to_be_focused()


def pause_and_resume(page: Page) -> None:
    page.get_by_role("button", name="Pause").click()
    expect_state(page, "paused")
    expect(page.locator("#doing")).to_contain_text("until you resume")
    page.get_by_role("button", name="Resume").click()
    expect_state(page, "running")


def find_broken_link(page: Page, site: str) -> None:
    follow(page, "See the broken links →")
    expect(page.locator(".breakage")).to_have_count(2)
    breakage = page.locator(".breakage", has_text=f"{site}gone")
    sources = breakage.locator(".sources a")
    expect(sources.first).to_be_hidden()
    breakage.locator("summary").press("Enter")
    expect(sources.first).to_be_visible()
    expect(sources).to_have_text([site, f"{site}hostile"])
    expect(breakage.locator("q")).to_have_text(["Pricing", "<img src=x onerror=alert('anchor')>"])
    sources.last.click()


def see_scripts_as_text(page: Page) -> None:
    expect(page.locator("#title")).to_have_text(HOSTILE_TITLE)
    expect(page.locator("#headers")).to_contain_text("<script>alert('header')</script>")
    expect(page.locator("#source")).to_contain_text("<script>alert('body')</script>")
    expect(page.locator("#text")).to_contain_text("Words of the page")
    expect(page.locator("main script, main img")).to_have_count(0)

    follow(page, "Rows")
    page.get_by_label("Search URLs and titles").fill("ALERT")
    page.keyboard.press("Enter")
    expect(page.locator("td.url p")).to_have_text([HOSTILE_TITLE])
    expect(page.locator("main script")).to_have_count(0)


def download_export(page: Page, site: str) -> None:
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name=re.compile("^CSV")).click()
    assert download.value.suggested_filename.endswith(".csv")
    with open(download.value.path(), newline="") as file:
        rows = {row["url"]: row for row in csv.DictReader(file)}
    assert (rows[f"{site}gone"]["status"], rows[f"{site}hostile"]["title"]) == ("404", HOSTILE_TITLE)


def see_the_rest_on_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 360, "height": 740})
    for link in ["Overview", "Reports", "Slow", "Reprocess", "Pipeline", "Domains", "Schedules", "Jobs"]:
        follow(page, link)
        expect(page.get_by_role("link", name=link, exact=True)).to_have_attribute("aria-current", "page")
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, link
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []


def main(console: str, token: str, site: str) -> None:
    errors: list[str] = []
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium-headless-shell")
        assert chromium, "chromium-headless-shell is not installed: use ops/test"
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS, timeout=PATIENCE_MS)
        # Animations would keep a core busy.
        page = browser.new_page(reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda it: errors.append(it.text) if it.type in ("error", "warning") else None)
        page.on("pageerror", lambda it: errors.append(it.message))
        page.on("dialog", lambda it: errors.append(f"a script has run: {it.message}"))
        page.on("request", lambda it: None if it.url.startswith(console) else errors.append(f"it loads {it.url}"))

        sign_in(page, console, token)
        start_job(page, site)
        watch_it_advance(page)
        pause_and_resume(page)
        watch_it_advance(page)
        urlopen(f"{site}finish").close()
        expect_state(page, "completed")
        # It stops looking once all of the job is in the archive.
        expect(page.locator("main")).to_have_attribute("data-refresh", "")
        find_broken_link(page, site)
        see_scripts_as_text(page)
        download_export(page, site)
        see_the_rest_on_a_phone(page)
        browser.close()
    assert not errors, errors


if __name__ == "__main__":
    main(*sys.argv[1:])
