"""Kubernetes on the test's node, with Services, DNS and local volumes."""

import json
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import node
import sites
from node import Node
from tools import ROOT, Failure, wait_until

NAMESPACE = "crawls"
POD_RANGE = "10.201.0.0/24"
SERVICE_RANGE = "10.202.0.0/24"
# It is from a range for documentation, and exists only on the node.
SITES_ADDRESS = "203.0.113.10"
PAUSE_IMAGE = "docker.io/library/pause:local"
SECCOMP_PROFILE = "renderer-seccomp.json"


class Cluster:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.kubeconfig = node.environment["KUBECONFIG"]
        self.socket = "/run/containerd/containerd.sock"

    def start(self) -> None:
        self.start_api_server()
        self.start_containerd()
        self.wait_until("the API server is ready", lambda: self.failure_of("get", "--raw=/readyz"))
        self.start_controllers()
        self.start_kubelet()
        self.start_service_proxy()
        self.start_dns()
        labels = {"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels}})

    def kubectl(self, *arguments: str) -> str:
        return self.node.run_beside("kubectl", f"--namespace={NAMESPACE}", *arguments)

    def helm(self, *arguments: str) -> str:
        return self.node.run_beside("helm", f"--namespace={NAMESPACE}", *arguments)

    def get(self, *arguments: str) -> Any:
        return json.loads(self.kubectl("get", "--output=json", *arguments))

    def apply(self, *objects: object) -> None:
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "--server-side", f"--filename={self.node.write('objects.json', json.dumps(listed))}")

    def failure_of(self, *arguments: str) -> str | None:
        try:
            self.kubectl(*arguments)
        except Failure as failure:
            return str(failure)
        return None

    def wait_until(self, goal: str, lacking: Callable[[], object], seconds: int = 180) -> None:
        def lacking_while_all_runs() -> object:
            self.node.check_daemons()
            return lacking()

        wait_until(goal, lacking_while_all_runs, seconds)

    def import_images(self, archive: Path) -> None:
        self.node.run("ctr", f"--address={self.socket}", "--namespace=k8s.io", "images", "import", str(archive))

    def add_volumes(self, count: int) -> None:
        """They belong to root, as a new disk does, so a pod can write to one only if its `fsGroup` is right."""
        on_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node.NAME]}]}
        volumes = []
        for name in (f"volume-{number}" for number in range(count)):
            spec = {
                "capacity": {"storage": "1Ti"},
                "accessModes": ["ReadWriteOnce"],
                "local": {"path": str(self.node.make_folder(name))},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
            }
            volumes.append({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec})
        self.apply(*volumes)

    def folder_of_claim(self, claim: str) -> Path:
        return self.node.folder / str(self.get("persistentvolumeclaim", claim)["spec"]["volumeName"])

    def describe(self) -> str:
        """For the report of a failure."""
        parts = [self.kubectl("get", "pods,pvc", "--output=wide")]
        parts.append(self.kubectl("get", "events", "--field-selector=type=Warning"))
        # The kubelet's files also have the output of containers that have exited.
        for log in sorted(Path(f"/proc/{self.node.id}/root/var/log/pods").glob("*/*/*.log")):
            parts.append(f"--- {log.parts[-3]} {log.parts[-2]}")
            parts += log.read_text(errors="replace").splitlines()[-10:]
        return "\n".join(parts)

    def daemon(self, program: str, *arguments: str) -> None:
        self.node.start(program, self.node.inside([program, *arguments]))

    def start_api_server(self) -> None:
        """One key and one token serve for all, since nothing else can reach the node."""
        key, certificate = f"{self.node.folder}/key.pem", f"{self.node.folder}/certificate.pem"
        self.node.run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
            *("-subj", "/CN=kubernetes", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
        )
        token = secrets.token_hex()
        server = {"server": "https://127.0.0.1:6443", "certificate-authority": certificate}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        Path(self.node.write("kubeconfig", json.dumps(kubeconfig))).chmod(0o600)
        tokens = self.node.write("tokens.csv", f"{token},admin,admin,system:masters\n")
        Path(tokens).chmod(0o600)
        self.daemon("etcd", "--data-dir=/var/lib/etcd")
        self.daemon(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={node.ADDRESS}",
            f"--service-cluster-ip-range={SERVICE_RANGE}",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}",
            "--kubelet-preferred-address-types=InternalIP",
        )

    def start_controllers(self) -> None:
        common = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        self.daemon("kube-scheduler", *common)
        self.daemon(
            "kube-controller-manager",
            *common,
            "--kube-api-qps=200",
            f"--root-ca-file={self.node.folder}/certificate.pem",
            "--flex-volume-plugin-dir=/var/lib/volume-plugins",
        )

    def start_containerd(self) -> None:
        addresses = {"type": "host-local", "subnet": POD_RANGE, "routes": [{"dst": "0.0.0.0/0"}]}
        network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
        networks = self.node.make_folder("networks")
        self.node.write("networks/pods.conflist", json.dumps(network))
        settings = f"""
            version = 2
            root = "/var/lib/containerd"
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{PAUSE_IMAGE}"
            # A user namespace may do none of these three.
            disable_cgroup = true
            disable_apparmor = true
            restrict_oom_score_adj = true
            cni = {{ bin_dir = "{self.node.folder}/bin", conf_dir = "{networks}" }}
        """
        self.daemon("containerd", f"--config={self.node.write('containerd.toml', settings)}")

    def start_kubelet(self) -> None:
        profile = self.node.write(SECCOMP_PROFILE, (ROOT / "ops/docker" / SECCOMP_PROFILE).read_text())
        self.node.run("install", "-D", "--target-directory=/var/lib/kubelet/seccomp", profile)
        settings = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{self.socket}",
            "featureGates": {"KubeletInUserNamespace": True},
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failSwapOn": False,
            # How full the machine's disk is has no bearing on the test, and images cannot be pulled again.
            "evictionHard": {"memory.available": "0%"},
            "imageGCHighThresholdPercent": 100,
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "clusterDNS": [node.ADDRESS],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "volumePluginDir": "/var/lib/volume-plugins",
            "nodeStatusUpdateFrequency": "2s",
        }
        file = self.node.write("kubelet.json", json.dumps(settings))
        self.daemon("kubelet", f"--config={file}", f"--kubeconfig={self.kubeconfig}", f"--node-ip={node.ADDRESS}")

    def start_service_proxy(self) -> None:
        # The node has no default route, and needs some route to a Service before the proxy's rules can apply.
        self.node.run("ip", "route", "add", SERVICE_RANGE, "dev", "lo", "src", node.ADDRESS)
        # Zero keeps the kernel's limits, which a user namespace may not change.
        limits = ["max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait"]
        self.daemon("kube-proxy", f"--kubeconfig={self.kubeconfig}", *(f"--conntrack-{name}=0" for name in limits))

    def start_dns(self) -> None:
        self.node.run("ip", "address", "add", f"{SITES_ADDRESS}/32", "dev", "lo")
        zones = f"""
            . {{
                bind {node.ADDRESS}
                kubernetes cluster.local {{
                    kubeconfig {self.kubeconfig} test
                }}
            }}
            test {{
                bind {node.ADDRESS}
                hosts /dev/null {{
                    {SITES_ADDRESS} {" ".join([*sites.HOSTS, sites.APP])}
                }}
            }}
        """
        self.daemon("coredns", "-conf", self.node.write("Corefile", zones))
