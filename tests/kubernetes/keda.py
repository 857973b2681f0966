"""Checks the chart's KEDA objects against what a running Seine shows. KEDA itself does not run."""

import json
import re
from collections.abc import Mapping
from typing import Any

import chart
from chart import Values
from cluster import NAMESPACE, Cluster
from release import NAME, Release
from tools import check


def add_resource_type(cluster: Cluster) -> None:
    """It has those fields of KEDA's ScaledObject that the chart uses, so the API server refuses any other."""

    def record(**fields: Mapping[str, object]) -> dict[str, object]:
        return {"type": "object", "properties": fields}

    text, count = {"type": "string"}, {"type": "integer"}
    trigger = record(type=text, metadata={"type": "object", "additionalProperties": text})
    spec = record(
        scaleTargetRef=record(name=text),
        minReplicaCount=count,
        maxReplicaCount=count,
        triggers={"type": "array", "minItems": 1, "items": trigger},
    )
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": record(spec=spec)}}
    names = {"kind": "ScaledObject", "plural": "scaledobjects"}
    cluster.apply(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "scaledobjects.keda.sh"},
            "spec": {"group": "keda.sh", "scope": "Namespaced", "names": names, "versions": [version]},
        }
    )


def triggers(cluster: Cluster, values: Values) -> dict[str, list[Any]]:
    """Returns the metadata of each stage's triggers."""
    scaled = chart.of_kind(chart.dry_run(cluster, values), "ScaledObject")
    # The API server fills in a missing number of replicas, so this reads the text.
    documents = chart.render(cluster, values).split("\n---\n")
    deployments = [it for it in documents if "\nkind: Deployment\n" in it]
    free = {re.findall(r"\n  name: (\S+)", it)[0] for it in deployments if "\n  replicas:" not in it}
    targets = {it["spec"]["scaleTargetRef"]["name"] for it in scaled.values()}
    check(free == targets, f"KEDA scales {targets}, and those without `replicas` are {free}")
    return {stage: [trigger["metadata"] for trigger in it["spec"]["triggers"]] for stage, it in scaled.items()}


def triggers_cover_every_consumer(release: Release) -> None:
    """This asks NATS what KEDA would ask it."""
    values = {**release.values, "keda": {"enabled": True}}
    asked = [it for stage in triggers(release.cluster, values).values() for it in stage]
    places = {(it["natsServerMonitoringEndpoint"], it["account"]) for it in asked}
    check(places == {(f"trial-seine-nats.{NAMESPACE}.svc:8222", "$G")}, f"KEDA would ask {places}")
    report = json.loads(release.get(f"{release.service_url(f'{NAME}-nats', 8222)}/jsz?acc=$G&consumers=true"))
    consumers = {
        (stream["name"], consumer["name"])
        for stream in report["account_details"][0]["stream_detail"]
        for consumer in stream.get("consumer_detail", [])
        if consumer["name"] != "archiver"
    }
    check(("SEINE_PAGES_1", "parser") in consumers, f"the pages have no second shard: {consumers}")
    watched = {(it["stream"], it["consumer"]) for it in asked}
    check(watched == consumers, f"no trigger for {consumers - watched}, and no consumer for {watched - consumers}")


def queries_cover_every_gauge(release: Release) -> None:
    values = {**release.values, "keda": {"enabled": True, "prometheus": {"address": "http://prometheus:9090"}}}
    queries = {stage: [it["query"] for it in own] for stage, own in triggers(release.cluster, values).items()}
    (scheduler,) = release.pods("scheduler")
    gauges = re.findall(r'^(seine_lag\w*)\{.*consumer="(\w+)"', release.metrics(scheduler), flags=re.MULTILINE)
    wanted = {stage: [f'max({name}{{consumer="{stage}",namespace="{NAMESPACE}"}})'] for name, stage in gauges}
    check(queries == wanted, f"the queries are {queries}, and the gauges need {wanted}")
