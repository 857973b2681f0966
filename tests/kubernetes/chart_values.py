"""What the chart makes of other values than the crawl's: those it should take, and those it should refuse."""

import json
import re
import tomllib
from typing import Any

import chart
import keda
from chart import Values
from cluster import Cluster
from tools import ROOT, Failure, check, say

ROLE = {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/seine"}
OWN_SERVERS: Values = {
    "nats": {"enabled": False},
    "redis": {"enabled": False},
    "archiveVolume": {"enabled": False},
    "settings": {"nats": {"url": "nats://nats.example:4222"}, "archive": {"url": "s3://crawls/seine"}},
    "secretSettings": {"redis": {"url": {"name": "seine", "key": "redis-url"}}},
    "networkPolicy": {"allow": [{"to": [{"ipBlock": {"cidr": "10.0.5.0/24"}}]}], "deny": ["2001:db8::/32"]},
}
PRODUCTION: Values = {
    **OWN_SERVERS,
    "serviceAccount": {"annotations": ROLE},
    "stages": {"parser": {"nodeSelector": {"pool": "cpu"}}},
    "serve": {"service": {"type": "LoadBalancer", "port": 80, "annotations": {"a": "b"}}},
    "imagePullSecrets": [{"name": "registry"}],
    "podLabels": {"team": "search"},
    "podAnnotations": {"prometheus.io/scrape": "false"},
    "nodeSelector": {"pool": "crawl"},
    "tolerations": [{"key": "crawl", "operator": "Exists"}],
    "extraVolumes": [{"name": "lists", "configMap": {"name": "lists"}}],
    "extraVolumeMounts": [{"name": "lists", "mountPath": "/lists"}],
}

SET_BY_THE_CHART = ["nats.url", "redis.url", "archive.url", "telemetry.listen"]
SECRETS = ["archive.secret_access_key", "archive.session_token", "redis.sentinel_password", "webhooks.secret"]

# Values, and a part of the message that should refuse them.
MISTAKES: list[tuple[Values, str]] = [
    ({"stages": {"fetchers": {"replicas": 2}}}, "fetchers"),
    ({"stages": {"fetcher": {"replica": 2}}}, "replica"),
    ({"stages": {"scheduler": {"maxReplicas": 2}}}, "maxReplicas"),
    ({"settings": {"fetchr": {"timeout": "1s"}}}, "fetchr"),
    ({"secretSettings": {"webhooks": {"secret": "the text itself"}}}, "/secretSettings/webhooks/secret"),
    ({"serve": {"token": {"name": "seine"}}}, "key"),
    ({"settings": {"nats": {"url": "nats://elsewhere"}}}, "set nats.enabled to false"),
    ({"redis": {"enabled": False}}, "give redis.url"),
    ({"settings": {"archive": {"url": "s3://crawls"}}}, "set archiveVolume.enabled to false"),
    ({"archiveVolume": {"enabled": False}, "settings": {"archive": {"url": "crawls"}}}, "a folder that no pod has"),
    ({"settings": {"archive": {"secret_access_key": "x"}}}, "move it to secretSettings"),
    ({"settings": {"fetcher": {"proxy": "http://ada:x@proxy"}}}, "has credentials"),
    ({**OWN_SERVERS, "settings": {"redis": {"url": "redis://elsewhere"}}}, "in both settings and secretSettings"),
    ({"settings": {"telemetry": {"listen": "0.0.0.0:1"}}}, "the chart sets telemetry.listen"),
    ({"settings": {"nats": {"replicas": 3}}}, "one server"),
    ({"stages": {"renderer": {"enabled": True}}}, "stages.renderer.seccompProfile"),
    ({"serviceAccount": {"create": False}}, "give serviceAccount.name"),
    ({"serviceAccount": {"create": False, "name": "mine", "annotations": ROLE}}, "need serviceAccount.create"),
    ({**OWN_SERVERS, "networkPolicy": {}}, "would keep fetchers from your own"),
    ({"settings": {"fetcher": {"allow_private": True}}}, "forbids private addresses"),
    ({**OWN_SERVERS, "keda": {"enabled": True}}, "keda.nats.monitoringEndpoint"),
    ({"keda": {"enabled": True}, "stages": {"parser": {"replicas": 9}}}, "above its maxReplicas"),
    ({"keda": {"enabled": True}, "stages": {"parser": {"replicas": 0}}}, "at least 1"),
]


def check_all(cluster: Cluster) -> None:
    say("Checking the chart with other values")
    keda.add_resource_type(cluster)
    mistakes_are_refused(cluster)
    own_servers_replace_the_charts(cluster)
    every_setting_passes_unchanged(cluster)
    renderer_may_do_without_its_sandbox(cluster)
    longest_release_name_fits(cluster)
    servers_are_set_as_in_compose()


def mistakes_are_refused(cluster: Cluster) -> None:
    for values, words in MISTAKES:
        try:
            chart.render(cluster, values)
        except Failure as refusal:
            check(words in str(refusal), f"{values} is refused without the words `{words}`: {refusal}")
        else:
            raise Failure(f"{values} is not refused")


def own_servers_replace_the_charts(cluster: Cluster) -> None:
    objects = chart.dry_run(cluster, PRODUCTION)
    stored = [name for name in objects if name.startswith(("StatefulSet/", "PersistentVolumeClaim/"))]
    check(not stored, f"the chart still brings {stored}")
    for name, deployment in chart.of_kind(objects, "Deployment").items():
        pod = deployment["spec"]["template"]["spec"]
        variables = {it["name"]: it for it in pod["containers"][0]["env"] if it["name"].endswith("__URL")}
        reference = {"name": "SEINE_REDIS__URL", "valueFrom": {"secretKeyRef": {"name": "seine", "key": "redis-url"}}}
        check(variables == {"SEINE_REDIS__URL": reference}, f"{name} gets {variables}")
        check("affinity" not in pod and "initContainers" not in pod, f"{name} depends on what the chart left out")
        check(pod["nodeSelector"] == {"pool": "cpu" if name == "parser" else "crawl"}, f"{name} is on the wrong nodes")
        account = objects[f"ServiceAccount/{pod['serviceAccountName']}"]
        check(ROLE.items() <= account["metadata"]["annotations"].items(), f"{name} has no role")
        budget = chart.of_kind(objects, "PodDisruptionBudget")[name]["spec"]
        check((budget["maxUnavailable"], budget["selector"]) == (1, deployment["spec"]["selector"]), f"{budget}")


def documented_settings() -> dict[str, Any]:
    """Returns every default and example in pipeline.toml, but for those that the chart refuses with its own servers."""
    text = re.sub(r"^(#|## )(?=\w+ = )", "", (ROOT / "pipeline.toml").read_text(), flags=re.MULTILINE)
    settings = tomllib.loads(text)
    for name in SET_BY_THE_CHART + SECRETS:
        section, key = name.split(".")
        settings[section].pop(key, None)
    return settings


def every_setting_passes_unchanged(cluster: Cluster) -> None:
    settings = documented_settings()
    settings["quota"]["owners"] = {"search team": 5_000_000_000}
    settings["job"]["description"] = 'Two "lines",\nwith \\ and <&> and {{ braces }}'
    objects = chart.dry_run(cluster, {"settings": settings})
    written = tomllib.loads(objects["ConfigMap/trial-seine-settings"]["data"]["pipeline.toml"])
    # In Python 1000000.0 equals 1000000, but their JSON differs.
    given, found = (json.dumps(it, sort_keys=True) for it in (settings, written))
    check(given == found, f"the settings {given} became {found}")

    defaults = chart.of_kind(chart.dry_run(cluster, {}), "Deployment")
    for name, deployment in chart.of_kind(objects, "Deployment").items():
        check(deployment["spec"]["template"] != defaults[name]["spec"]["template"], f"new settings leave {name} as is")


def renderer_may_do_without_its_sandbox(cluster: Cluster) -> None:
    values = {"stages": {"renderer": {"enabled": True}}, "settings": {"renderer": {"sandbox": False}}}
    pod = chart.dry_run(cluster, values)["Deployment/trial-seine-renderer"]["spec"]["template"]["spec"]
    check(pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}, f"{pod['securityContext']}")


def longest_release_name_fits(cluster: Cluster) -> None:
    chart.dry_run(cluster, {"archiveVolume": {"accessMode": "ReadWriteMany"}}, release="r" * 53)


def servers_are_set_as_in_compose() -> None:
    """Only NATS's monitoring port differs, which the kubelet and KEDA must reach."""
    for name in ("nats.conf", "redis.conf"):
        in_compose, in_chart = (
            [line for line in (ROOT / folder / name).read_text().splitlines() if not re.match(r"\s*(#|$)|http:", line)]
            for folder in ("ops/docker", "ops/helm/files")
        )
        check(in_compose == in_chart, f"ops/helm/files/{name} has {in_chart}, and ops/docker/{name} {in_compose}")
