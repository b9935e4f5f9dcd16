"""SafeCartPole as it is usually written: a wrapper round Gymnasium's, one copy at a time."""

from typing import Any

import gymnasium as gym


class SafeCartPole(gym.Wrapper):
    """With `reward_scale`, the reward is multiplied by that."""

    def __init__(self, reward_scale: float = 1) -> None:
        super().__init__(gym.make("CartPole-v1", max_episode_steps=200, disable_env_checker=True))
        self.reward_scale = reward_scale

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, float]]:
        observation, _, terminated, truncated, _ = self.env.step(action)
        x = float(observation[0])
        reward = self.reward_scale * (1 + max(0.0, x))
        return observation, reward, terminated, truncated, {"cost": float(abs(x) > 0.5)}
