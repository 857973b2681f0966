"""One Compose project of the test's own, which is removed afterwards."""

import json
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sites import APP, HOSTS
from tools import ROOT, Failure, output

STAGES = ["scheduler", "politeness", "fetcher", "parser", "renderer", "dedup", "archiver"]
HERE = Path(__file__).resolve().parent

# What the test adds to docker-compose.yml.
OVERRIDE = {
    "networks": {"default": {"internal": True}},
    "services": {
        "serve": {"build": {"network": "none"}},
        "renderer": {"build": {"network": "none"}},
        # As Docker does on a machine with a proxy. Nothing listens there.
        "archiver": {"environment": {"HTTP_PROXY": "http://127.0.0.1:9", "http_proxy": "http://127.0.0.1:9"}},
        # So that `down` stops the sites after the fetchers.
        "fetcher": {"depends_on": {"sites": {"condition": "service_started"}}},
        "sites": {
            "image": "${PYTHON_IMAGE}",
            "init": True,
            "command": ["python3", "/sites.py", "/shared"],
            "volumes": [f"{HERE}/sites.py:/sites.py:ro", "${SHARED}:/shared"],
            "networks": {"default": {"aliases": [*HOSTS, APP]}},
        },
    },
}


@dataclass(frozen=True)
class Replica:
    id: str
    service: str
    address: str
    restarts: int


class Stack:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.name = f"seine-test-{secrets.token_hex(4)}"
        self.shared = folder / "shared"
        self.shared.mkdir()
        self.override = folder / "override.json"
        self.override.write_text(json.dumps(OVERRIDE))
        self.environment = environment | {
            "SHARED": str(self.shared),
            "SEINE_IMAGE": self.name,
            "RENDERER_IMAGE": f"{self.name}-renderer",
            "CARGO_PROFILE": "dev",
            # The builder that a machine without Buildx has.
            "DOCKER_BUILDKIT": "0",
            "SERVE_PORT": "0",
            "SEINE_FETCHER__ALLOW_PRIVATE": "true",
            "COMPOSE_PROFILES": "monitoring,render",
            # There is no stand-in for Grafana.
            "GRAFANA_IMAGE": environment["PYTHON_IMAGE"],
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is Failure:
                print(self.compose("ps", "--all"), self.compose("logs", "--tail=20"), file=sys.stderr)
        finally:
            self.compose("down", "--volumes", "--remove-orphans", "--timeout=0")
            for image in (self.environment["SEINE_IMAGE"], self.environment["RENDERER_IMAGE"]):
                if self.docker("image", "ls", "--quiet", image):
                    self.docker("image", "rm", image)

    def docker(self, *arguments: str, seconds: int = 300) -> bytes:
        return output(["docker", *arguments], self.environment, seconds)

    def compose(self, *arguments: str, seconds: int = 300) -> str:
        # The checkout's .env may name someone's real bucket.
        options = [
            "--env-file=/dev/null",
            "-p",
            self.name,
            "-f",
            f"{ROOT}/docker-compose.yml",
            "-f",
            str(self.override),
        ]
        return self.docker("compose", *options, *arguments, seconds=seconds).decode()

    def up(self, *options: str) -> None:
        """The first call builds the images that are missing, as a user's does."""
        self.compose("up", "--detach", "--wait", "--scale=grafana=0", *options, seconds=2700)

    def replicas(self, *services: str) -> list[Replica]:
        ids = self.compose("ps", "--quiet", *services).split()
        return [
            Replica(
                id=container["Id"],
                service=container["Config"]["Labels"]["com.docker.compose.service"],
                address=container["NetworkSettings"]["Networks"][f"{self.name}_default"]["IPAddress"],
                restarts=container["RestartCount"],
            )
            for container in json.loads(self.docker("inspect", *ids))
        ]

    def seine(self, *arguments: str) -> str:
        return self.compose("exec", "-T", "serve", "seine", *arguments)

    def status(self) -> Any:
        return json.loads(self.seine("status", "--json"))

    def get(self, url: str, *options: str, inside: str = "prometheus") -> bytes:
        """Asks from inside a container, since an internal network publishes no port."""
        return self.docker("exec", f"{self.name}-{inside}-1", "wget", "-q", "-Y", "off", "-O", "-", *options, url)

    def read_segment(self, name: str) -> bytes:
        return self.get(f"http://127.0.0.1:8888/buckets/seine/{name}", inside="seaweedfs")
