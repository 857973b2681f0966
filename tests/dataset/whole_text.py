"""Checks that a manual's Markdown has every paragraph, heading and table of its pages' content.

usage: whole_text.py ROWS.jsonl FOLDER CONTENT_XPATH

The Markdown is read by markdown-it-py, and the HTML by lxml. It prints what it has counted, and what is lost, as JSON.
"""

import json
import re
import sys
import unicodedata
from pathlib import Path
from urllib.parse import unquote, urlsplit

import lxml.html
from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
BLOCKS = "(.//p | .//h1 | .//h2 | .//h3 | .//h4 | .//h5 | .//h6 | .//dt)[not(ancestor::noscript)]"
WITH_HEADER_ROW = ".//table[thead/tr/th or (tr | tbody/tr)[1][th and not(td)]][not(ancestor::table)]"


def letters(text: str) -> str:
    """Without the white space and the punctuation, which Markdown changes."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text))


def check_page(html: Path, markdown: str, content_xpath: str, counts: dict[str, int]) -> list[str]:
    page = lxml.html.fromstring(html.read_bytes(), parser=lxml.html.HTMLParser(encoding="utf-8"))
    shown = lxml.html.fromstring(f"<div>{MARKDOWN.render(markdown)}</div>")
    text = letters(shown.text_content())
    lost = []
    tables = 0
    for content in page.xpath(content_xpath):
        for block in content.xpath(BLOCKS):
            counts["blocks"] += 1
            if letters(block.text_content()) not in text:
                lost.append(f"{html.name}: {' '.join(block.text_content().split())[:100]}")
        tables += len(content.xpath(WITH_HEADER_ROW))
    counts["tables"] += tables
    if len(shown.findall(".//table")) < tables:
        lost.append(f"{html.name}: of {tables} tables, only {len(shown.findall('.//table'))} are tables")
    return lost


def main(rows: Path, folder: Path, content_xpath: str) -> None:
    counts = {"pages": 0, "blocks": 0, "tables": 0}
    lost = []
    for line in rows.read_bytes().splitlines():
        row = json.loads(line)
        html = folder / unquote(urlsplit(row["url"]).path).lstrip("/")
        if html.suffix == ".html" and row["status"] == 200:
            counts["pages"] += 1
            lost += check_page(html, row["text"], content_xpath, counts)
    print(json.dumps({**counts, "lost": lost}, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
