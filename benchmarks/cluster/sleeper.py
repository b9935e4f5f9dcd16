"""An environment that only sleeps, and logs when it did."""

import os
import time
from typing import Any

import gymnasium as gym
import numpy as np


class Sleeper(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, log: str, seconds: float) -> None:
        # The study's check need not wait.
        self._log, self._seconds = log, seconds * ("RAY_RAYLET_PID" in os.environ)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action: Any) -> Any:
        if self._seconds:
            start = time.time()
            time.sleep(self._seconds)
            with open(self._log, "a") as log:  # noqa: PTH123
                log.write(f"{os.getpid()} {start} {self._seconds}\n")
        return np.zeros(1, np.float32), float(action), True, False, {}

    def get_state(self) -> None:
        return

    def set_state(self, state: None) -> None:
        return
