"""The chart as installed on the test's cluster."""

import json
from dataclasses import dataclass
from typing import Any

import chart
from chart import CHART, Values
from cluster import Cluster

NAME = "seine"


@dataclass(frozen=True)
class Pod:
    id: str
    name: str
    component: str
    address: str
    labels: dict[str, str]
    is_ready: bool
    is_stopping: bool
    restarts: int


class Release:
    def __init__(self, cluster: Cluster, values: Values) -> None:
        self.cluster = cluster
        self.values = values

    def install(self) -> str:
        """Returns the chart's notes."""
        values = chart.values_option(self.cluster, self.values)
        return self.cluster.helm("install", NAME, CHART, values, "--wait", "--timeout=4m")

    def upgrade(self, *assignments: str) -> None:
        options = [f"--set={it}" for it in assignments]
        self.cluster.helm("upgrade", NAME, CHART, "--reuse-values", *options, "--wait", "--timeout=4m")

    def pods(self, *components: str) -> list[Pod]:
        pods = [
            Pod(
                id=it["metadata"]["uid"],
                name=it["metadata"]["name"],
                component=chart.component(it),
                address=it["status"].get("podIP", ""),
                labels=it["metadata"]["labels"],
                is_ready=any(
                    c["type"] == "Ready" and c["status"] == "True" for c in it["status"].get("conditions", [])
                ),
                is_stopping="deletionTimestamp" in it["metadata"],
                restarts=sum(container["restartCount"] for container in it["status"].get("containerStatuses", [])),
            )
            for it in self.cluster.get("pods")["items"]
        ]
        return [pod for pod in pods if not components or pod.component in components]

    def seine(self, *arguments: str) -> str:
        return self.cluster.kubectl("exec", f"deploy/{NAME}-serve", "--container=serve", "--", "seine", *arguments)

    def status(self) -> Any:
        return json.loads(self.seine("status", "--json"))

    def service_url(self, name: str, port: int) -> str:
        return f"http://{self.cluster.get('service', name)['spec']['clusterIP']}:{port}"

    def get(self, url: str, *options: str) -> str:
        return self.cluster.node.run("busybox", "wget", "-q", "-O", "-", *options, url)

    def metrics(self, pod: Pod) -> str:
        return self.get(f"http://{pod.address}:9100/metrics")
