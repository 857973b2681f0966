"""Checks on a finished crawl: its rows and WARC records against what the sites saw."""

import gzip
import json
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import sites
from tools import check, say


def no_page_was_lost(export: str, read_segment: Callable[[str], bytes], last: int) -> None:
    titles = {f"http://{host}/{n}": sites.title(host, n) for host in sites.HOSTS for n in range(last + 1)}
    rows = [row for row in map(json.loads, export.splitlines()) if row["kind"] == "page"]
    expected, found = Counter(titles.keys()), Counter(row["url"] for row in rows)
    check(found == expected, f"no row for {list(expected - found)[:9]}, and too many for {list(found - expected)[:9]}")

    segments = {name: read_segment(name) for name in {row["warc_file"] for row in rows} - {None}}
    for row in rows:
        title = titles[row["url"]]
        check(row["status"] == 200 and row["title"] == title and row["warc_file"], f"a wrong row: {row}")
        record = gzip.decompress(segments[row["warc_file"]][row["warc_offset"] :][: row["warc_length"]])
        check(f"<title>{title}</title>".encode() in record, f"the WARC record holds another page: {row}")
    say(f"All {len(rows)} pages have one row and their record, in {len(segments)} segments")


def no_page_was_fetched_twice(requests: list[sites.Request]) -> None:
    repeats = [url for url, times in Counter((it.host, it.path) for it in requests).items() if times > 1]
    check(not repeats, f"fetched again, although every stop was a clean one: {repeats}")


def no_delay_was_broken(requests: list[sites.Request], delay: float) -> None:
    ordered = sorted(requests, key=lambda it: (it.host, it.started))
    pairs = [(one, other) for one, other in pairwise(ordered) if one.host == other.host]
    one, other = min(pairs, key=lambda pair: pair[1].started - pair[0].answered)
    gap = other.started - one.answered
    check(gap >= delay, f"only {gap:.4f} s between {one} and {other}")
    handovers = sum(one.client != other.client for one, other in pairs)
    check(handovers, "no site was passed from one fetcher to another, so the delay was not put to the test")
    say(f"The least of {len(pairs)} gaps is {gap:.4f} s, and {handovers} were between two fetchers")
