"""The most recent steps, as the rows of one array."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.policy.rollout import Rollout


class Steps(NamedTuple):
    """Flattened steps, one in each row of the last two axes."""

    observations: NDArray[Any]
    #: After a time-out, the last observation of the episode and not the first of the next.
    next_observations: NDArray[Any]
    actions: NDArray[Any]
    rewards: NDArray[Any]
    #: 0 after a termination, and otherwise γ for each step but the first that the row spans.
    continues: NDArray[Any]


class Replay:
    """A ring of rows. Memory is only taken as it fills."""

    def __init__(self, capacity: int, features: int, action_size: int) -> None:
        self._edges = np.cumsum([features, features, action_size, 1])
        self._rows = np.empty((capacity, self._edges[-1] + 1), np.float32)
        #: How many steps have ever been added.
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self._rows))

    def __getitem__(self, index: Any) -> Steps:
        return Steps(*np.split(self._rows[: len(self)][index], self._edges, axis=-1))

    def add(
        self, rollout: Rollout, actions: NDArray[Any], n_step: int = 1, gamma: float = 1
    ) -> None:
        """Each step runs on for `n_step` steps, or to the end of its episode or of the rollout."""
        following, ended = rollout.observations[1:].copy(), rollout.truncated & ~rollout.terminated
        following[ended] = rollout.final_observations[ended]
        own, goes_on = rollout.signals[0], ~(rollout.terminated | rollout.truncated)[:-1]
        rewards, continues = own.copy(), 1.0 - rollout.terminated
        for _ in range(min(n_step, len(own)) - 1):
            rewards[:-1] = own[:-1] + goes_on * gamma * rewards[1:]
            continues[:-1][goes_on] = gamma * continues[1:][goes_on]
            following[:-1][goes_on] = following[1:][goes_on]
        steps = Steps(rollout.observations[:-1], following, actions, rewards, continues)
        count, capacity = rollout.terminated.size, len(self._rows)
        rows = np.concatenate([own.reshape(count, -1) for own in steps], axis=1)[-capacity:]
        self.added += count
        self._rows[np.arange(self.added - len(rows), self.added) % capacity] = rows

    def get_state(self) -> dict[str, Any]:
        return {"added": self.added, "rows": self._rows[: len(self)].copy()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.added = state["added"]
        self._rows[: len(self)] = state["rows"]
