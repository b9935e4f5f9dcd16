"""Environments whose constrained optimum is known, and others that misbehave on request."""

import os

import gymnasium as gym
import numpy as np


class Toy(gym.Env):
    """Episodes of 20 steps. A subclass gives each step's reward and cost."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, reward_scale=1.0, cost_scale=1.0):
        self.scales = reward_scale, cost_scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        self.context = 2 * self.np_random.random() - 1
        return np.array([self.context], np.float32)

    def step(self, action):
        reward, cost = self.signals(action)
        self.steps += 1
        info = {"cost": cost * self.scales[1]}
        return self.observe(), reward * self.scales[0], False, self.steps == 20, info


class Mix(Toy):
    """The risky arm pays 1 and costs 1. The best policy is random: it takes it 30% of the time."""

    limit, best_return = 6.0, 6.0

    def signals(self, action):
        return float(action), float(action)


class Pick(Toy):
    """The risky arm pays a visible amount, uniform on [0, 1]. It is best taken above 0.7."""

    limit, best_return = 6.0, 20 * (1 - 0.7**2) / 2

    def signals(self, action):
        return action * (self.context + 1) / 2, float(action)


class Effort(Toy):
    """Reward a and cost a². The best action is 0.5."""

    action_space = gym.spaces.Box(-1, 1, (1,))
    limit, best_return = 5.0, 10.0

    def signals(self, action):
        return float(action[0]), float(action[0]) ** 2


class Slack(Effort):
    """Reward peaks at a = 0.3, well within the limit, so λ must end at 0."""

    limit, best_return = 10.0, 20.0

    def signals(self, action):
        return 1 - (float(action[0]) - 0.3) ** 2, float(action[0]) ** 2


class Counter(Effort):
    """Observes its step number, and pays the action."""

    observation_space = gym.spaces.Box(0, 20, (1,))

    def observe(self):
        return np.float32([self.steps])


class Saved(Mix):
    def get_state(self):
        return self.steps, self.context

    def set_state(self, state):
        self.steps, self.context = state


class BadlySaved(Saved):
    def set_state(self, state):
        self.context = state[1]


class SixValues(Mix):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, info["cost"], terminated, truncated, {}


class Endless(Mix):
    def step(self, action):
        observation, reward, _, _, info = super().step(action)
        return observation, reward, False, False, info


class Unseeded(Mix):
    def observe(self):
        self.context = 0.0
        return np.random.uniform(-1, 1, 1).astype(np.float32)


class Breaks(Saved):
    """Passes the checks before a study, then goes wrong after `after` steps."""

    def __init__(self, how, after=500):
        super().__init__()
        self.how, self.left = how, after

    def signals(self, action):
        self.left -= 1
        if self.left >= 0:
            return super().signals(action)
        if self.how == "crash":
            os._exit(1)
        if self.how == "lack":
            raise FileNotFoundError("mesh.stl")
        if self.how == "raise":
            raise RuntimeError("the gearbox [/bold] fell off")
        return float("nan"), 0.0


class OwnGenerator(Mix):
    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng(42)

    def observe(self):
        self.context = 0.0
        return self.rng.uniform(-1, 1, 1).astype(np.float32)


class EndsOnlyIfSafe(Endless):
    """Random actions soon end an episode, and a trained policy never does."""

    def step(self, action):
        observation, reward, _, _, info = super().step(action)
        return observation, reward, not action, False, info


class Aim(gym.Env):
    """Reward is the action's length along a visible unit vector, for 10 steps.

    Within a ball of radius r, the best return is 10·r.
    """

    observation_space = gym.spaces.Box(-1, 1, (2,))
    action_space = gym.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        angle = self.np_random.uniform(-np.pi, np.pi)
        self.aim = np.array([np.cos(angle), np.sin(angle)], np.float32)
        return self.aim

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float(action @ self.aim)
        self.steps += 1
        return self.observe(), reward, False, self.steps == 10, {}

    def get_state(self):
        return self.steps, self.aim

    def set_state(self, state):
        self.steps, self.aim = state


class BlindedAim(Aim):
    """One late step is seen as NaN."""

    seen = 0

    def step(self, action):
        observation, *rest = super().step(action)
        self.seen += 1
        return observation * (np.nan if self.seen == 25 else 1), *rest


class Turn(Aim):
    """Action 1 is a heading in degrees, best along the visible vector. Action 0 is best at 0.5."""

    action_space = gym.spaces.Box(np.float32([-1, 0]), np.float32([1, 360]))
    angular_actions = (1,)

    def step(self, action):
        assert self.action_space.contains(action)
        heading = np.radians(action[1])
        along = float(self.aim @ (np.cos(heading), np.sin(heading)))
        self.steps += 1
        info = {"along": along, "count": self.steps, **({"odd": True} if self.steps % 2 else {})}
        return self.observe(), along - (action[0] - 0.5) ** 2, False, self.steps == 10, info
