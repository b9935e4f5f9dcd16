"""cluster.yaml and docker/, as far as they can be checked with no cloud and no Docker engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from ray.autoscaler._private.util import prepare_config, validate_config
from ruamel.yaml import YAML

from servers import ROOT
from tightrope.tuning.cluster.nodes import worker_types

SECRETS = {"RAY_AUTH_TOKEN": "a-token", "POSTGRES_PASSWORD": "a-password"}


def compose(*arguments, secrets=SECRETS):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    own = {name: value for name, value in os.environ.items() if name not in SECRETS} | secrets
    files = ["--file", ROOT / "docker/compose.yaml", "--env-file", os.devnull]
    return subprocess.run([*program, *files, *arguments], env=own, capture_output=True, text=True)


def has_compose():
    found = shutil.which("docker-compose") or shutil.which("docker")
    return bool(found) and compose("version").returncode == 0


def test_rays_launcher_takes_the_cluster_file_and_adds_no_install_of_its_own():
    config = prepare_config(YAML(typ="safe").load(ROOT / "cluster.yaml"))
    validate_config(config)
    assert worker_types(config) == [({"CPU": 4, "GPU": 1}, 8)]
    commands = "\n".join(line for key in config if key.endswith("commands") for line in config[key])
    assert not re.search(r"ray\[|\.whl|0\.0\.0\.0", commands)
    assert "security_group" not in config["provider"]
    assert all((ROOT / own).exists() for own in config["file_mounts"].values() if own[0] != "~")


@pytest.mark.skipif(not has_compose(), reason="needs Docker Compose, though no engine")
def test_compose_takes_its_file_opens_only_loopback_and_has_no_default_secret():
    checked = compose("--profile", "gpu", "config", "--format", "json")
    assert checked.returncode == 0, checked.stderr
    services = json.loads(checked.stdout)["services"]
    assert set(services) == {"head", "worker", "gpu-worker", "mlflow", "postgres"}
    ports = {
        (own["host_ip"], own["target"]) for s in services.values() for own in s.get("ports", ())
    }
    assert ports == {("127.0.0.1", 8265), ("127.0.0.1", 5000)}
    for name, value in SECRETS.items():
        assert (
            name
            in compose("config", secrets={k: v for k, v in SECRETS.items() if k != name}).stderr
        )
        assert not any(value in " ".join(own.get("command") or ()) for own in services.values())


def test_each_image_ends_as_a_user_other_than_root():
    stages = Path(ROOT, "docker/Dockerfile").read_text().split("\nFROM base AS ")[1:]
    assert {own.split()[0]: own.strip().splitlines()[-1] for own in stages} == dict.fromkeys(
        ("cpu", "cuda"), "USER tightrope"
    )
