"""One crawl, through scaling up, scaling down and a restart of everything."""

import json
import re

import monitoring
import results
import sites
from stack import STAGES, Stack
from tools import check, say, wait_until

DELAY = 0.25


def run(stack: Stack) -> None:
    only_loopback_ports_are_published(stack)
    say("Building the image")
    # The old builder would otherwise compile everything twice, side by side with the renderer's image.
    stack.compose("build", "serve", seconds=2700)
    say("Bringing everything up")
    stack.up()
    nothing_runs_as_root(stack)
    token = token_from_log(stack)
    token_opens_the_api(stack, token)

    say("Crawling")
    browser_works_in_its_sandbox(stack)
    seeds = [f"http://{host}/0" for host in sites.HOSTS]
    # On a slow machine, the chains would reach the limits on depth and on long lists before the test ends them.
    no_limits = ["--max-depth=100000", "--trap-limit=0"]
    job = stack.seine("crawl", "--detach", f"--delay={DELAY}s", *no_limits, *seeds).strip()
    monitoring.every_replica_works(stack, each=1)

    for replicas in (3, 1):
        say(f"Scaling fetcher and parser to {replicas}")
        stack.up(f"--scale=fetcher={replicas}", f"--scale=parser={replicas}")
        monitoring.every_replica_works(stack, each=replicas)
        monitoring.prometheus_scrapes_every_replica(stack)
    monitoring.every_query_has_data(stack)
    nothing_crashed(stack)

    say("Taking everything down, and up again")
    stack.compose("down")
    stack.up()
    monitoring.every_replica_works(stack, each=1)
    token_opens_the_api(stack, token)

    say("Letting the crawl end")
    last = sites.end_soon(stack.shared)
    wait_until("the job has ended", lambda: stack.status()["state"] == "running", seconds=180)
    status = stack.status()
    check((status["id"], status["state"], status["counts"]["dead"]) == (job, "completed", 0), f"a bad end: {status}")
    nothing_crashed(stack)
    vacuum_as_the_manual_says(stack)
    results.no_page_was_lost(stack.seine("export"), stack.read_segment, last)
    archive_is_synced(stack)
    requests = sites.read_log(stack.shared)
    results.no_page_was_fetched_twice(requests)
    results.no_delay_was_broken(requests, DELAY)


def only_loopback_ports_are_published(stack: Stack) -> None:
    services = json.loads(stack.compose("config", "--format=json"))["services"]
    ports = sorted(
        (name, port.get("host_ip"), service.get("profiles"))
        for name, service in services.items()
        for port in service.get("ports", [])
    )
    check(ports == [("grafana", "127.0.0.1", ["monitoring"]), ("serve", "127.0.0.1", None)], f"published: {ports}")


def nothing_runs_as_root(stack: Stack) -> None:
    for replica in stack.replicas(*STAGES, "serve"):
        user = stack.docker("exec", replica.id, "stat", "--format=%u", "/proc/1")
        check(int(user) != 0, f"{replica.service} runs as root")


def browser_works_in_its_sandbox(stack: Stack) -> None:
    """A renderer without its sandbox would refuse to start."""
    # Prometheus must have seen the renderer's counters at zero, or they would have no rate.
    monitoring.prometheus_scrapes_every_replica(stack)
    stack.seine("crawl", "--render", "--audit", "--delay=0", f"http://{sites.APP}/")
    pages = [json.loads(line) for line in stack.seine("export", "--kind=page").splitlines()]
    check([(it["title"], it["rendered"]) for it in pages] == [("Rendered", True)], f"not rendered: {pages}")
    audits = stack.seine("report", "audits", "--format=jsonl").splitlines()
    check(len(audits) == 1, f"not audited: {stack.status()}")


def archive_is_synced(stack: Stack) -> None:
    """The bytes of its files, and the store that names them. Other file systems may lack the attribute."""
    inside = ["exec", "-T", "seaweedfs", "sh", "-c"]
    if stack.compose(*inside, "grep ' /data ' /proc/mounts").split()[2] not in ("ext4", "xfs"):
        return
    lines = stack.compose(*inside, "lsattr /data/*.dat /data/*.idx /data/filerldb2/*/*.log").splitlines()
    check(lines and all("S" in line.split()[0] for line in lines), f"not all of these are synced: {lines}")


def vacuum_as_the_manual_says(stack: Stack) -> None:
    line = 'echo "lock; volume.vacuum; unlock" | weed shell -master 127.0.0.1:9333 2>&1'
    said = stack.compose("exec", "-T", "seaweedfs", "sh", "-c", line)
    check("error" not in said and "unknown" not in said, f"cannot vacuum: {said}")


def nothing_crashed(stack: Stack) -> None:
    """The restart policy would hide it."""
    restarted = [it for it in stack.replicas() if it.restarts]
    check(not restarted, f"these were restarted: {restarted}")


def token_from_log(stack: Stack) -> str:
    tokens: list[str] = re.findall(r"token\W+(\w{32,})", stack.compose("logs", "serve"))
    check(tokens, "serve's log shows no token")
    return tokens[0]


def token_opens_the_api(stack: Stack, token: str) -> None:
    pipeline = stack.get("http://serve:7700/v1/pipeline", "--header", f"Authorization: Bearer {token}")
    check(json.loads(pipeline), "/v1/pipeline is empty")
