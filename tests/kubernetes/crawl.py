"""One crawl, through scaling a stage, deleted pods and a rolling upgrade."""

import json
import secrets
import sys
from pathlib import Path

import images
import keda
import network_policy
import results
import sites
from cluster import SECCOMP_PROFILE, Cluster
from release import NAME, Pod, Release
from tools import check, say

DELAY = 0.5
SERVERS = ("nats", "redis")
TOKEN = secrets.token_hex()
WEBHOOK_SECRET = secrets.token_hex()

VALUES = {
    "imagePullPolicy": "Never",
    "settings": {
        "nats": {"shards": 2},
        "dedup": {"cache_urls": 1_000_000},
        # The sites' address is a reserved one, though not one that the network policy forbids.
        "fetcher": {"allow_private": True},
    },
    "networkPolicy": {"allow": []},
    "secretSettings": {"webhooks": {"secret": {"name": "keys", "key": "webhooks"}}},
    "serve": {"token": {"name": "keys", "key": "token"}},
    "stages": {"renderer": {"enabled": True, "seccompProfile": SECCOMP_PROFILE}},
    "extraEnv": [{"name": "AWS_EC2_METADATA_DISABLED", "value": "true"}],
}


def run(cluster: Cluster) -> None:
    site_folder = start_sites(cluster)
    say("Installing the chart")
    release = install(cluster)
    secrets_reach_the_api(release)
    network_policy.check_policies(release)
    keda.triggers_cover_every_consumer(release)
    keda.queries_cover_every_gauge(release)
    browser_works_in_its_sandbox(release)

    say("Crawling")
    seeds = [f"http://{host}/0" for host in sites.HOSTS]
    # On a slow machine, the chains would reach the limits on depth and on long lists before the test ends them.
    no_limits = ["--max-depth=100000", "--trap-limit=0"]
    job = release.seine("crawl", "--detach", f"--delay={DELAY}s", *no_limits, *seeds).strip()
    crawl_goes_on(release, site_folder)

    for step in (scale_fetchers, delete_stage_pods, delete_server_pods, roll_out_an_upgrade):
        step(release)
        crawl_goes_on(release, site_folder)

    say("Letting the crawl end")
    last = sites.end_soon(site_folder)
    cluster.wait_until("the job has ended", lambda: release.status()["state"] == "running")
    status = release.status()
    check((status["id"], status["state"], status["counts"]["dead"]) == (job, "completed", 0), f"a bad end: {status}")
    nothing_crashed(release)
    no_page_was_lost(release, last)
    results.no_delay_was_broken(sites.read_log(site_folder), DELAY)
    uninstalling_keeps_the_volumes(cluster)


def start_sites(cluster: Cluster) -> Path:
    folder = cluster.node.make_folder("sites")
    cluster.node.start("sites", cluster.node.beside([sys.executable, "-B", sites.__file__, str(folder)]))
    return folder


def install(cluster: Cluster) -> Release:
    cluster.add_volumes(3)
    keys = [f"--from-literal=token={TOKEN}", f"--from-literal=webhooks={WEBHOOK_SECRET}"]
    cluster.kubectl("create", "secret", "generic", "keys", *keys)
    release = Release(cluster, VALUES)
    notes = release.install()
    check(f"exec deploy/{NAME}-serve -c serve -- seine crawl" in notes, f"the notes show no crawl: {notes}")
    return release


def secrets_reach_the_api(release: Release) -> None:
    url = f"{release.service_url(f'{NAME}-serve', 7700)}/v1/webhooks/secret"
    answer = release.get(url, "--header", f"Authorization: Bearer {TOKEN}")
    check(WEBHOOK_SECRET in answer, f"the API shows another secret: {answer}")


def browser_works_in_its_sandbox(release: Release) -> None:
    """A renderer without its sandbox would refuse to start."""
    release.seine("crawl", "--render", "--delay=0", f"http://{sites.APP}/")
    pages = [json.loads(line) for line in release.seine("export", "--kind=page").splitlines()]
    check([(it["title"], it["rendered"]) for it in pages] == [("Rendered", True)], f"not rendered: {pages}")


def crawl_goes_on(release: Release, site_folder: Path) -> None:
    """Waits until every fetcher has made a request, and every site has had one that was made after this call."""
    fetchers = {pod.address for pod in release.pods("fetcher")}
    earlier = len(sites.read_log(site_folder))

    def idle() -> set[str]:
        requests = sites.read_log(site_folder)[earlier:]
        return (fetchers - {it.client for it in requests}) | (set(sites.HOSTS) - {it.host for it in requests})

    release.cluster.wait_until("every fetcher and site has a new request", idle)
    nothing_crashed(release)


def scale_fetchers(release: Release) -> None:
    say("Scaling the fetcher to 3")
    before = ids(release.pods())
    release.upgrade("stages.fetcher.replicas=3")
    after = release.pods()
    added = [pod.component for pod in after if pod.id not in before]
    check(before <= ids(after) and added == ["fetcher"] * 2, f"scaling added {added}, or replaced a pod")


def delete_stage_pods(release: Release) -> None:
    say("Deleting a fetcher's pod and the archiver's")
    replace(release, [release.pods("fetcher")[0], *release.pods("archiver")])


def delete_server_pods(release: Release) -> None:
    say("Deleting the pods of NATS and Redis")
    # Seine would make up for lost state from its archive, so the end of the crawl cannot show that these are kept.
    for server, file in (("nats", "jetstream/$G/streams/SEINE_PAGES"), ("redis", "appendonlydir")):
        volume = release.cluster.folder_of_claim(f"data-{NAME}-{server}-0")
        check((volume / file).exists(), f"the volume of {server} has no {file}")
    replace(release, release.pods(*SERVERS))


def replace(release: Release, pods: list[Pod]) -> None:
    count = len(release.pods())
    release.cluster.kubectl("delete", "pod", "--wait=false", *(pod.name for pod in pods))
    wait_until_replaced(release, ids(pods), count)


def roll_out_an_upgrade(release: Release) -> None:
    say("Rolling out another image and other settings")
    before = release.pods()
    servers = ids(release.pods(*SERVERS))
    release.upgrade(f"image={images.NEXT_SEINE}", "settings.fetcher.timeout=20s")
    wait_until_replaced(release, ids(before) - servers, len(before))
    check(ids(release.pods(*SERVERS)) == servers, "the upgrade replaced NATS or Redis")


def wait_until_replaced(release: Release, old: set[str], count: int) -> None:
    def unsettled() -> object:
        pods = release.pods()
        waiting = [pod.name for pod in pods if pod.id in old or pod.is_stopping or not pod.is_ready]
        return waiting or (len(pods) != count and f"there are {len(pods)} pods")

    release.cluster.wait_until("the old pods are gone, and the new ones ready", unsettled)


def ids(pods: list[Pod]) -> set[str]:
    return {pod.id for pod in pods}


def nothing_crashed(release: Release) -> None:
    """The kubelet would hide it by a restart."""
    restarted = [pod.name for pod in release.pods() if pod.restarts]
    check(not restarted, f"these were restarted: {restarted}")


def no_page_was_lost(release: Release, last: int) -> None:
    archive = release.cluster.folder_of_claim(f"{NAME}-archive") / "archive"
    results.no_page_was_lost(release.seine("export"), lambda name: (archive / name).read_bytes(), last)


def uninstalling_keeps_the_volumes(cluster: Cluster) -> None:
    cluster.helm("uninstall", NAME)
    claims = cluster.get("persistentvolumeclaims")["items"]
    kept = [it["metadata"]["name"] for it in claims if "deletionTimestamp" not in it["metadata"]]
    check(len(kept) == 3, f"only {kept} outlast the release")
