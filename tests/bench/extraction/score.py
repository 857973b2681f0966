"""Scores extractors on WCXB, by the type of page.

A page's score is the F1 of two bags of lower-cased words, and a set's is the mean of its pages'. It exits with 1 if
Seine misses a bound: those against trafilatura, or with --floor its own floors.
"""

import argparse
import gzip
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import trafilatura

# A little below today's scores. Raise them when extraction gets better.
FLOORS = {
    "all": 0.83,
    "article": 0.958,
    "collection": 0.63,
    "documentation": 0.935,
    "forum": 0.79,
    "listing": 0.71,
    "product": 0.63,
    "service": 0.84,
    "title contains": 520,
    "headline": 440,
    "author": 195,
    "date": 228,
}
MOST_LOST = 21
LEAST_LEAD = 0.03
LEAST_SPEEDUP = 8

Row = dict[str, str | None]


@dataclass
class Run:
    rows: list[Row]
    cpu_seconds: float


def words(text: str | None) -> list[str]:
    return re.findall(r"\w+", (text or "").lower())


def recall_and_f1(text: str | None, truth: str | None) -> tuple[float, float]:
    found, wanted = Counter(words(text)), Counter(words(truth))
    shared = (found & wanted).total()
    return (shared / wanted.total(), 2 * shared / (found.total() + wanted.total())) if shared else (0, 0)


def contains_or_is_in(found: str | None, truth: str | None) -> bool:
    one, other = " ".join(words(found)), " ".join(words(truth))
    return bool(one) and (one in other or other in one)


def figures(run: Run, truths: list[Row]) -> dict[str, float]:
    pairs = list(zip(run.rows, truths, strict=True))
    scores = [(truth["type"], *recall_and_f1(row.get("text"), truth["main_content"])) for row, truth in pairs]
    result = {"all": mean(f1 for _, _, f1 in scores)}
    for kind in sorted({str(truth["type"]) for truth in truths}):
        result[kind] = mean(f1 for of, _, f1 in scores if of == kind)

    def right(field: str, truth_field: str, length: int | None = None) -> int:
        values = [((row.get(field) or "")[:length], (truth[truth_field] or "")[:length]) for row, truth in pairs]
        return sum(bool(words(truth)) and words(value) == words(truth) for value, truth in values)

    return result | {
        "title contains": sum(contains_or_is_in(row.get("title"), truth["title"]) for row, truth in pairs),
        # The others have one title, which is meant to be the headline.
        "headline": right("headline" if "headline" in run.rows[0] else "title", "title"),
        "author": right("author", "author"),
        "date": right("published", "publish_date", len("2026-01-31")),
        "lost": sum(recall < 0.1 for _, recall, _ in scores),
        "ms a page": 1000 * run.cpu_seconds / len(truths),
    }


def run_program(command: list[str]) -> Run:
    """Its whole process counts: starting, reading the files, and printing."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run([json.loads(line) for line in output.splitlines()], cpu_seconds)


def run_trafilatura(pages: list[tuple[str, str]]) -> Run:
    """Only its extraction of the text is timed, with its default settings."""
    run = Run([], 0)
    for file, url in pages:
        html = Path(file).read_text(encoding="utf-8")
        started = time.process_time()
        text = trafilatura.extract(html, url=url)
        run.cpu_seconds += time.process_time() - started
        found = trafilatura.extract_metadata(html, default_url=url)
        run.rows.append({"text": text, "title": found.title, "author": found.author, "published": found.date})
    return run


def misses_against(seine: dict[str, float], peer: dict[str, float]) -> list[str]:
    misses = [name for name in FLOORS if seine[name] < peer[name] + (LEAST_LEAD if name == "all" else 0)]
    if seine["lost"] > peer["lost"]:
        misses.append("lost")
    if seine["ms a page"] * LEAST_SPEEDUP > peer["ms a page"]:
        misses.append("ms a page")
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with truth.jsonl.gz and html/")
    parser.add_argument("--seine", required=True)
    parser.add_argument("--peers", help="the program that runs the Rust crates")
    parser.add_argument("--floor", action="store_true", help="score only Seine, against its floors")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth page, and check no bound")
    arguments = parser.parse_args()
    lines = gzip.decompress((arguments.data / "truth.jsonl.gz").read_bytes()).splitlines()
    truths: list[Row] = [json.loads(line) for line in lines[:: arguments.every]]

    with tempfile.TemporaryDirectory() as folder:
        pages = [(f"{folder}/{truth['id']}.html", str(truth["url"])) for truth in truths]
        for file, _ in pages:
            Path(file).write_bytes(gzip.decompress((arguments.data / f"html/{Path(file).name}.gz").read_bytes()))
        seine = [arguments.seine, "extract", "--json", *(word for file, url in pages for word in (file, f"--url={url}"))]
        runs = {"seine": run_program([*seine, "--extract=text"])}
        if not arguments.floor:
            runs["markdown"] = run_program([*seine, "--no-markdown-links"])
            runs["precision"] = run_program([*seine, "--extract=text", "--extract-mode=precision"])
            runs["recall"] = run_program([*seine, "--extract=text", "--extract-mode=recall"])
            runs["trafilatura"] = run_trafilatura(pages)
        for peer in ["dom_smoothie", "rs-trafilatura"] if arguments.peers else []:
            runs[peer] = run_program([arguments.peers, peer, *(word for page in pages for word in page)])

    results = {name: figures(run, truths) for name, run in runs.items()}
    print(f"{'':16}", *(f"{name:>15}" for name in results))
    for figure in results["seine"]:
        print(f"{figure:16}", *(f"{result[figure]:15.3g}" for result in results.values()))

    if arguments.floor:
        misses = [name for name, floor in FLOORS.items() if results["seine"][name] < floor]
        misses += ["lost"] if results["seine"]["lost"] > MOST_LOST else []
    else:
        misses = misses_against(results["seine"], results["trafilatura"]) if arguments.every == 1 else []
    if misses:
        sys.exit(f"Seine misses its bound on: {', '.join(misses)}")


if __name__ == "__main__":
    main()
