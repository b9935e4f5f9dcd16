"""A task as a Gymnasium `Env`."""

from typing import Any

import gymnasium as gym
import numpy as np

from tightrope.envs.batching.task import Task


class SingleEnv(gym.Env[Any, Any]):
    """One copy of a task, with the cost in `info["cost"]`."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.observation_space = task.observation_space
        self.action_space = task.action_space
        self._steps = 0

    def __getattr__(self, name: str) -> Any:
        if name != "task" and name in (exposed := self.task.exposed):
            return exposed[name]
        raise AttributeError(f"the environment has no attribute {name!r}")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.task.reset(0, seed)
        self._steps = 0
        return self.task.observe()[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, cost, terminated, truncated, more = self.task.step(np.asarray(action)[None])
        self._steps += 1
        timed_out = bool(np.any(truncated)) or self._steps == self.task.max_episode_steps
        info = {"cost": float(cost[0])} | {key: rows[0] for key, rows in more.items()}
        return self.task.observe()[0], float(reward[0]), bool(terminated[0]), timed_out, info

    def close(self) -> None:
        self.task.close()
