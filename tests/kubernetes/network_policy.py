"""Works out what the installed NetworkPolicies allow between the real pods. Nothing here enforces them."""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Any

import node
from cluster import NAMESPACE
from release import Release
from tools import check


@dataclass(frozen=True)
class Endpoint:
    address: str
    # Only a pod has these.
    namespace: str | None = None
    labels: dict[str, str] = field(default_factory=dict)


def check_policies(release: Release) -> None:
    """No packet is sent to any of these addresses."""
    policies = [it["spec"] for it in release.cluster.get("networkpolicies")["items"]]
    pods = {pod.component: Endpoint(pod.address, NAMESPACE, pod.labels) for pod in release.pods()}
    stranger = Endpoint("10.201.0.250", NAMESPACE, {"app": "other"})
    dns = Endpoint("10.201.0.251", "kube-system", {"k8s-app": "kube-dns"})

    wanted = [(pods["nats"], 4222), (pods["redis"], 6379), (dns, 53)]
    wanted += [(Endpoint(address), 443) for address in ("192.0.2.1", "2001:db8::1")]
    unwanted = [(pods["nats"], 8222), (pods["serve"], 7700), (pods["parser"], 9100), (stranger, 80), (dns, 9153)]
    private = [node.ADDRESS, "172.20.0.1", "192.168.0.1", "100.64.0.1", "169.254.0.1", "fd00::1"]
    unwanted += [(Endpoint(address), port) for address in private for port in (53, 443)]
    for stage in ("fetcher", "renderer"):
        for target, port in wanted:
            check(is_allowed(policies, pods[stage], target, port), f"the {stage} cannot reach {target} on {port}")
        for target, port in unwanted:
            check(not is_allowed(policies, pods[stage], target, port), f"the {stage} can reach {target} on {port}")
    for server, port in (("nats", 4222), ("redis", 6379)):
        for name, pod in pods.items():
            check(is_allowed(policies, pod, pods[server], port), f"{name} cannot reach {server}")
        check(not is_allowed(policies, stranger, pods[server], port), f"any pod can reach {server}")


def is_allowed(policies: list[Any], source: Endpoint, target: Endpoint, port: int) -> bool:
    may_leave = passes(policies, "Egress", source, target, port)
    return may_leave and passes(policies, "Ingress", target, source, port)


def passes(policies: list[Any], direction: str, own: Endpoint, other: Endpoint, port: int) -> bool:
    """A pod that no policy selects is open. Any other needs one rule that has both the peer and the port."""
    applying = [
        policy
        for policy in policies
        if own.namespace == NAMESPACE
        and direction in policy["policyTypes"]
        and selects(policy["podSelector"], own.labels)
    ]
    for rule in (rule for policy in applying for rule in policy.get(direction.lower(), [])):
        peers, ports = rule.get("to") or rule.get("from"), rule.get("ports")
        has_peer = not peers or any(is_peer(peer, other) for peer in peers)
        if has_peer and (not ports or any(it["port"] == port for it in ports)):
            return True
    return not applying


def is_peer(peer: Any, endpoint: Endpoint) -> bool:
    if block := peer.get("ipBlock"):
        address = ip_address(endpoint.address)
        is_excepted = any(address in ip_network(it) for it in block.get("except", []))
        return address in ip_network(block["cidr"]) and not is_excepted
    if endpoint.namespace is None:
        return False
    namespaces = peer.get("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}})
    is_in_namespace = selects(namespaces, {"kubernetes.io/metadata.name": endpoint.namespace})
    return is_in_namespace and selects(peer.get("podSelector", {}), endpoint.labels)


def selects(selector: Any, labels: dict[str, str]) -> bool:
    for expression in selector.get("matchExpressions", []):
        check(expression["operator"] == "In", f"this check knows only the operator In: {expression}")
        if labels.get(expression["key"]) not in expression["values"]:
            return False
    return bool(selector.get("matchLabels", {}).items() <= labels.items())
