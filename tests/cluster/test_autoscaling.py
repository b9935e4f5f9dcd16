"""Ray's own autoscaler, with nodes that it starts as processes on this machine."""

import json

import pytest
from ray.autoscaler._private.fake_multi_node.node_provider import (
    FAKE_HEAD_NODE_ID,
    FakeMultiNodeProvider,
)

from servers import RayCluster
from studies import SMALL_DDPG, SMALL_FLOW, only_tune, tightrope
from tightrope.tuning import Result
from tightrope.tuning.search.trials import Job

HEAD, PORT = "ray.head.default", 6379
CONFIG = {
    "cluster_name": "test",
    "max_workers": 1,
    "provider": {
        "type": "external",
        "module": f"{FakeMultiNodeProvider.__module__}.FakeMultiNodeProvider",
        "gcs_address": f"127.0.0.2:{PORT}",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    "idle_timeout_minutes": 5,
    **{f"{who}setup_commands": [] for who in ("", "head_", "worker_")},
    **{f"{who}_commands": [] for who in ("initialization", "head_start_ray", "worker_start_ray")},
    "head_node_type": HEAD,
    "available_node_types": {
        HEAD: {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": {"CPU": 2, "GPU": 1}, "node_config": {}, "max_workers": 1},
        "never": {"resources": {"CPU": 64}, "node_config": {}, "max_workers": 0},
    },
}


@pytest.fixture
def growing(base, s3):
    config = base / "autoscaling.yaml"
    config.write_text(json.dumps(CONFIG))
    settings = s3.settings | {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
    # As `ray up` sets it.
    settings["RAY_enable_autoscaler_v2"] = "1"
    settings |= {"RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID, "RAY_NODE_TYPE_NAME": HEAD}
    own = RayCluster(
        base,
        "growing",
        "--num-cpus=0",
        f"--autoscaling-config={config}",
        settings=settings,
        port=PORT,
    )
    yield own
    own.kill()


def test_a_request_is_checked_against_the_node_types_that_can_be_started(growing, s3, folder):
    study, user = folder / "study.yaml", growing.user()
    settings = {"env": "ConstrainedReacher-v0", "algorithm": "flowpg_ddpg", "eval_episodes": 2}
    settings |= {"checkpoints": [300], "seeds": only_tune(2), "params": SMALL_DDPG | SMALL_FLOW}
    settings |= {"name": "growing", "storage": "s3://bucket/studies", "resources": {"gpu": 1}}
    study.write_text(json.dumps(settings))
    run = ["run", study, "--out", folder / "out", "--address", growing.address]

    refusal = tightrope(*run, "--set", "resources.cpu=3", env=user, code=2).stderr
    assert "3 CPU, but no node that is up or can be started has more than 2" in refusal
    tightrope(*run, env=user)
    result = Result(folder / "out")
    assert result.record.details(Job("tune", 0, 1), 300)[1].origin["gpus"] == ["0"]
    assert len(s3.listed("studies/growing/flows/")) == 1
