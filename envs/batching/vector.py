"""A task as a Gymnasium `VectorEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from tightrope.envs.batching.task import Task

Step = tuple[
    NDArray[Any], NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]
]


class BatchedEnv(VectorEnv[Any, Any, Any]):
    """Steps every copy of a task, with the costs in `info["cost"]`.

    A copy whose episode ends starts its next one in the same step. The last observation of the
    ended episode is then in `info["final_obs"]`, at the rows that `info["_final_obs"]` marks.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.num_envs = task.size
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = task.observation_space
        self.single_action_space = task.action_space
        self.observation_space = batch_space(task.observation_space, task.size)
        self.action_space = batch_space(task.action_space, task.size)
        self._horizon = task.max_episode_steps or np.iinfo(np.int64).max
        self._steps_left = np.full(task.size, self._horizon)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start every copy. One seed gives copy i `seed + i`; a list gives each its own.

        `options["first_episode_steps"]` gives each copy a shorter limit for its first episode.
        """
        seeds: Sequence[int | None]
        if seed is None:
            seeds = [None] * self.num_envs
        elif isinstance(seed, int | np.integer):
            seeds = range(seed, seed + self.num_envs)
        else:
            seeds = [int(own) for own in seed]
        for index, own in zip(range(self.num_envs), seeds, strict=True):
            self.task.reset(index, own)
        first = (options or {}).get("first_episode_steps", self._horizon)
        self._steps_left[:] = np.minimum(first, self._horizon)
        return self.task.observe(), {}

    def step(self, actions: NDArray[Any]) -> Step:
        reward, cost, terminated, truncated, more = self.task.step(np.asarray(actions))
        self._steps_left -= 1
        truncated = (self._steps_left == 0) | truncated
        observations = self.task.observe()
        info: dict[str, Any] = {"cost": cost, **more}
        ended = terminated | truncated
        indices = ended.nonzero()[0]
        if len(indices):
            info["final_obs"], info["_final_obs"] = observations, ended
            for index in indices.tolist():
                self.task.reset(index, None)
            self._steps_left[indices] = self._horizon
            observations = self.task.observe()
        return observations, reward, terminated, truncated, info

    def get_state(self) -> dict[str, Any]:
        """An exact snapshot. Only for a task whose `can_save` is true."""
        return {"task": self.task.get_state(), "steps_left": self._steps_left.copy()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.task.set_state(state["task"])
        self._steps_left[:] = state["steps_left"]

    def close_extras(self, **kwargs: Any) -> None:
        self.task.close()
