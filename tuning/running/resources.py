"""What a run reserves, and how many fit."""

import math
import time

from tightrope.tuning.cluster.nodes import NodeGroup, node_groups, nodes_up
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.plan import Plan

#: The nodes are counted again this often, since some may join or leave (seconds).
COUNT_EVERY = 5.0


class Capacity:
    """Of the running Ray, or else of this machine. Raises if no run fits, where Ray would wait."""

    def __init__(self, plan: Plan, *, remote: bool = False) -> None:
        resources = plan.file.resources
        self._runners = plan.space.fixed.get("num_env_runners", 0)
        self._asked = {"CPU": resources.cpu, "GPU": resources.gpu}
        self._cap = resources.max_concurrent
        #: Whether the Ray is a cluster that was started elsewhere.
        self.remote = remote
        groups = node_groups()
        self._fitting, self._counted_at = self._fit(groups), time.monotonic()
        if not self._fitting:
            raise InputError(self._why_none_fits(groups))

    @property
    def bundles(self) -> list[dict[str, float]]:
        """The run's own process, then each of its remote env runners."""
        return [self._asked, *[{"CPU": 1.0}] * self._runners]

    @property
    def concurrent_runs(self) -> int:
        return min(self._fitting, self._cap or self._fitting)

    def slots(self) -> int:
        """The most workers to ask for. Those that do not fit yet show an autoscaler the demand."""
        if self._cap is None and time.monotonic() > self._counted_at + COUNT_EVERY:
            self._fitting, self._counted_at = self._fit(node_groups()), time.monotonic()
        return self._cap or max(1, self._fitting)

    def live_nodes(self) -> set[str]:
        return set(nodes_up())

    def _fit(self, groups: list[NodeGroup]) -> int:
        return sum(group.size * self._on_one_node(group.resources) for group in groups)

    def _on_one_node(self, has: dict[str, float]) -> int:
        by_cpu = _whole(has.get("CPU", 0) / (self._asked["CPU"] + self._runners))
        # A share of a GPU lies on one GPU.
        gpu = self._asked["GPU"]
        return min(by_cpu, _whole(has.get("GPU", 0)) * _whole(1 / gpu)) if gpu else by_cpu

    def _why_none_fits(self, groups: list[NodeGroup]) -> str:
        most = {k: max((own.resources.get(k, 0) for own in groups), default=0) for k in self._asked}
        nodes = "no node that is up or can be started" if self.remote else "no node"
        for kind, amount in self._asked.items():
            if amount > most[kind]:
                return (
                    f"resources.{kind.lower()}: a run asks for {amount:g} {kind}, but {nodes} has "
                    f"more than {most[kind]:g}"
                )
        if (needed := self._asked["CPU"] + self._runners) > most["CPU"]:
            return (
                f"params.num_env_runners: with resources.cpu, a run needs {needed:g} CPUs, but "
                f"{nodes} has more than {most['CPU']:g}"
            )
        return "resources: no one node has both the CPUs and the GPU that a run asks for"


def _whole(share: float) -> int:
    return math.floor(share + 1e-9)
