"""Crawls one test web with each crawler in turn, and prints a line of JSON for each. `run` starts this."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from audit import Scenario, archived, audit
from cost import adopt_orphans, measure

SCENARIOS = {
    "tiny": Scenario(sites=3, pages=10),
    "deep": Scenario(sites=100, pages=200),
    "wide": Scenario(sites=2000, pages=10),
    "long": Scenario(sites=100, pages=2000),
    "polite": Scenario(sites=500, pages=20, delay_ms=1000, latency_ms=50),
    "steady": Scenario(sites=5000, pages=10, delay_ms=10_000, latency_ms=50),
}


def command(crawler: str, web: Scenario, programs: Path) -> list[str]:
    pace = f"--delay {web.delay_ms}ms --concurrency {1 if web.delay_ms else 4}"
    program, arguments = {
        "floor": ("floor", f"{web.sites} {web.pages} out"),
        "spider": ("spider-peer", f"seeds.txt out {web.delay_ms}"),
        "seine": ("seine", f"crawl --seeds seeds.txt --dir out --allow-private --no-sitemaps {pace}"),
    }[crawler]
    return [str(programs / program), *arguments.split()]


def crawl(crawler: str, web: Scenario, pages: Path, programs: Path, work: Path) -> dict[str, object]:
    (work / "seeds.txt").write_text("".join(f"https://site{number}.test/\n" for number in range(web.sites)))
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= {"SSL_CERT_FILE": str(work / "ca.pem"), "AWS_EC2_METADATA_DISABLED": "true"}
    shape = f"--sites {web.sites} --pages {web.pages} --latency-ms {web.latency_ms}".split()
    serve = [str(programs / "testweb"), *shape, "--templates", str(pages), "--out", str(work)]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
        try:
            if not server.stdout or server.stdout.readline() != b"ready\n":
                sys.exit("the test web did not start")
            cost = measure(command(crawler, web, programs), environment, work, server.pid)
        finally:
            server.terminate()
    seen = audit(web, work / "requests.tsv")
    stored = {"archived": archived(work / "out")} if crawler == "seine" else {}
    return (
        {"crawler": crawler, "pages_per_cpu_s": round(seen.pages / cost.cpu_s)} | asdict(seen) | stored | asdict(cost)
    )


def isolate(scratch: Path) -> None:
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        sys.exit("this must run in a network namespace of its own: use tests/bench/yardstick/run")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    (scratch / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    subprocess.run(["mount", "--bind", scratch / "resolv.conf", "/etc/resolv.conf"], check=True)
    adopt_orphans()


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/yardstick/run")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("pages", type=Path, help="a folder of saved pages, as .html or .gz")
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("crawlers", nargs="+", choices=["floor", "spider", "seine"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        for crawler in given.crawlers:
            with tempfile.TemporaryDirectory() as work:
                figures = crawl(crawler, SCENARIOS[given.scenario], given.pages, given.programs, Path(work))
            print(json.dumps(figures), flush=True)
            if crawler == "seine" and (figures["missed"] or figures["archived"] != figures["pages"]):
                sys.exit("Seine has not archived every page")


if __name__ == "__main__":
    main()
