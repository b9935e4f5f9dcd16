"""The nodes that a study can have: those that are up, and those that an autoscaler can start."""

from typing import Any, NamedTuple

import psutil
import ray
from ray._private.accelerators import NvidiaGPUAcceleratorManager
from ray._private.utils import get_num_cpus
from ruamel.yaml import YAML

from tightrope.envs.paths import user_path

HEAD = "node:__internal_head__"


class NodeGroup(NamedTuple):
    resources: dict[str, float]
    size: int


def is_cluster() -> bool:
    """Whether Ray is running, and a worker might be on another machine."""
    return ray.is_initialized() and (len(nodes_up()) > 1 or bool(_autoscaling_config()))


def node_groups() -> list[NodeGroup]:
    """The running Ray's nodes, or else this machine as Ray would count it."""
    if not ray.is_initialized():
        return [NodeGroup(_this_machine(), 1)]
    up = [NodeGroup(resources, 1) for resources in nodes_up().values()]
    if not (config := _autoscaling_config()):
        return up
    # The workers that are up are among those that it can start.
    return [group for group in up if HEAD in group.resources] + worker_types(config)


def worker_types(config: dict[str, Any]) -> list[NodeGroup]:
    """From the config that Ray's launcher leaves on the head, with `resources` filled in."""
    most, groups = config["max_workers"], []
    for name, kind in config["available_node_types"].items():
        allowed = kind.get("max_workers", 0 if name == config["head_node_type"] else most)
        if count := min(allowed, most):
            groups.append(NodeGroup(kind.get("resources", {}), count))
    return groups


def nodes_up() -> dict[str, dict[str, float]]:
    """The resources of each, by its id."""
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def _autoscaling_config() -> dict[str, Any] | None:
    """Ray does not publish it. The autoscaler's command line, on the head, names its file."""
    logs = f"--logs-dir={ray._private.worker.global_worker.node.get_logs_dir_path()}"
    for process in psutil.process_iter(["cmdline"]):
        arguments = process.info["cmdline"] or ()
        for argument in arguments if logs in arguments else ():
            if argument.startswith("--autoscaling-config="):
                return YAML(typ="safe").load(user_path(argument.partition("=")[2]))
    return None


def _this_machine() -> dict[str, float]:
    gpus = NvidiaGPUAcceleratorManager.get_current_node_num_accelerators()
    visible = NvidiaGPUAcceleratorManager.get_current_process_visible_accelerator_ids()
    return {
        "CPU": get_num_cpus(override_docker_cpu_warning=True),
        "GPU": gpus if visible is None else min(gpus, len(visible)),
    }
