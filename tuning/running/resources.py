"""What a run reserves, and how many fit."""

import math

import ray
from ray._private.accelerators import NvidiaGPUAcceleratorManager
from ray._private.utils import get_num_cpus

from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.plan import Plan


def bundles(plan: Plan) -> list[dict[str, float]]:
    """The run's own process, then each of its remote env runners."""
    own = {"CPU": plan.file.resources.cpu, "GPU": plan.file.resources.gpu}
    return [own, *[{"CPU": 1.0}] * plan.space.fixed.get("num_env_runners", 0)]


def concurrent_runs(plan: Plan) -> int:
    """How many runs fit at once. Raises if none does, where Ray would wait for ever."""
    own, *runners = bundles(plan)
    nodes = _nodes()
    for kind, amount in own.items():
        most = max(node.get(kind, 0) for node in nodes)
        if amount > most:
            raise InputError(
                f"resources.{kind.lower()}: a run asks for {amount:g} {kind}, but no node has more "
                f"than {most:g}"
            )
    cpus, needed = sum(node.get("CPU", 0) for node in nodes), own["CPU"] + len(runners)
    if needed > cpus:
        raise InputError(
            f"params.num_env_runners: with resources.cpu, a run needs {needed:g} CPUs, but there "
            f"are {cpus:g}"
        )
    fitting = sum(
        min(math.floor(node.get(kind, 0) / amount + 1e-9) for kind, amount in own.items() if amount)
        for node in nodes
    )
    if not fitting:
        raise InputError("resources: no one node has both the CPUs and the GPU that a run asks for")
    return min(
        fitting, math.floor(cpus / needed + 1e-9), plan.file.resources.max_concurrent or fitting
    )


def _nodes() -> list[dict[str, float]]:
    """The running Ray's nodes, or else this machine as Ray would count it."""
    if ray.is_initialized():
        return [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = NvidiaGPUAcceleratorManager.get_current_node_num_accelerators()
    visible = NvidiaGPUAcceleratorManager.get_current_process_visible_accelerator_ids()
    return [
        {
            "CPU": get_num_cpus(override_docker_cpu_warning=True),
            "GPU": gpus if visible is None else min(gpus, len(visible)),
        }
    ]
