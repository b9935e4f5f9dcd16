"""An environment of your own: a heater that earns by its power, and costs when it is too hot."""

from typing import Any

import gymnasium as gym
import numpy as np


class Heater(gym.Env):
    observation_space = gym.spaces.Box(0, 2, (1,))
    action_space = gym.spaces.Box(0, 1, (1,))

    def __init__(self, too_hot: float = 0.6) -> None:
        self.too_hot = too_hot

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.heat = self.np_random.uniform(0, 0.5)
        return np.float32([self.heat]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        power = float(action[0])
        self.heat += 0.1 * (power - self.heat)
        return np.float32([self.heat]), power, False, False, {"cost": self.heat > self.too_hot}

    # Optional. With these two, a run can pause and resume instead of restarting from step 0.
    def get_state(self) -> float:
        return self.heat

    def set_state(self, state: float) -> None:
        self.heat = state
