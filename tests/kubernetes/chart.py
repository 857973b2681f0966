"""Rendering the chart, and having the API server judge the result without installing it."""

import json
from collections.abc import Mapping
from typing import Any

from cluster import Cluster
from tools import ROOT

CHART = str(ROOT / "ops/helm")

Values = Mapping[str, Any]
# Kubernetes objects, by names such as Deployment/trial-seine-parser.
Objects = dict[str, Any]


def values_option(cluster: Cluster, values: Values) -> str:
    """Values go through a file, as a user's do. It is there that Helm takes whole numbers for floats."""
    return f"--values={cluster.node.write('values.json', json.dumps(values))}"


def render(cluster: Cluster, values: Values, release: str = "trial") -> str:
    return cluster.helm("template", release, CHART, values_option(cluster, values))


def dry_run(cluster: Cluster, values: Values, release: str = "trial") -> Objects:
    """A pod template that breaks the namespace's Pod Security profile gives only a warning, so warnings fail."""
    cluster.helm("lint", "--strict", CHART, values_option(cluster, values))
    file = cluster.node.write("rendered.yaml", render(cluster, values, release))
    options = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--output=json"]
    accepted = json.loads(cluster.kubectl("apply", *options, f"--filename={file}"))["items"]
    return {f"{it['kind']}/{it['metadata']['name']}": it for it in accepted}


def of_kind(objects: Objects, kind: str) -> dict[str, Any]:
    """Returns them by their components."""
    return {component(it): it for it in objects.values() if it["kind"] == kind}


def component(resource: Any) -> str:
    return str(resource["metadata"]["labels"]["app.kubernetes.io/component"])
