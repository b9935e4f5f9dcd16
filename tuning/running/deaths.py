"""Tells a config that kills its process from one that was on a machine that went away."""

from collections import defaultdict
from collections.abc import Callable, Collection

from tightrope.tuning.search.trials import Job

#: A run whose process dies this many times without getting further fails its trial.
MAX_DEATHS = 3


class Deaths:
    def __init__(self, live_nodes: Callable[[], Collection[str]]) -> None:
        self._live_nodes = live_nodes
        self._nodes: dict[Job, list[str]] = defaultdict(list)

    def forget(self, job: Job) -> None:
        """The run has got further, for good."""
        self._nodes.pop(job, None)

    def too_many(self, job: Job, node_id: str) -> bool:
        """Count a death. Ray notices a lost node late, so the earlier ones are looked at again."""
        self._nodes[job].append(node_id)
        if len(self._nodes[job]) < MAX_DEATHS:
            return False
        live = self._live_nodes()
        return sum(node in live for node in self._nodes[job]) >= MAX_DEATHS
