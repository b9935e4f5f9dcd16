"""Feasible sets, each with its condition written out again for a general solver."""

from collections.abc import Callable
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from tightrope.envs import Constraint
from tightrope.envs.constraints.building import attach
from tightrope.envs.constraints.states import sample_states as random_states

__all__ = ["random_states"]

OBSERVATIONS = gym.spaces.Box(-np.inf, np.inf, (8,))


class Ring(Constraint):
    def __init__(self, inner=0.4, outer=0.8):
        self.inner, self.outer = inner, outer

    def excess(self, actions, states):
        radius = np.linalg.norm(actions, axis=1)
        return np.stack([self.inner - radius, radius - self.outer], axis=1)


class ExactRing(Ring):
    def project(self, actions, states):
        radius = np.linalg.norm(actions, axis=1, keepdims=True)
        return actions / radius * radius.clip(self.inner, self.outer)


class WronglyProjected(Ring):
    def project(self, actions, states):
        return actions / 10


class SaysYesOrNo(Ring):
    def excess(self, actions, states):
        return super().excess(actions, states) <= 0


class Careless(Constraint):
    """A disc of radius 0.5 around (0.2, 0.2). It edits its arguments, and projects any point."""

    observed = np.arange(1)

    def excess(self, actions, states):
        actions -= 0.2
        return np.linalg.norm(actions, axis=1) - 0.5

    def project(self, actions, states):
        actions -= 0.2
        actions *= 0.5 / np.linalg.norm(actions, axis=1, keepdims=True)
        return actions + 0.2


class TakesLow(Ring):
    def __init__(self, low=0.3):
        self.low = low


class WronglyMaximised(ExactRing):
    def maximise(self, directions, states):
        return self.project(-directions, states)


class Islands(Constraint):
    """Two discs, of which the right one has four times the area."""

    def excess(self, actions, states):
        left = np.linalg.norm(actions - [-0.6, 0], axis=1) - 0.2
        return np.minimum(left, np.linalg.norm(actions - [0.5, 0], axis=1) - 0.4)


class Set(NamedTuple):
    settings: dict
    holds: Callable | None = None
    size: int = 3
    low: float = -1.0
    high: float = 1.0


def seen(count):
    return {"observation": list(range(2, 2 + count))}


def cvx():
    import cvxpy

    return cvxpy


A = np.array([[1, 2, -1], [-3, 0.5, 0.2], [0.1, -1, -1], [1, 1, 1]])
POSITIVE = {"low": 0.2, "high": 1.5}
CONVEX = {
    "box": Set(
        {"type": "box", "low": [-0.3, -2, 0.1], "high": seen(3), "states": POSITIVE},
        lambda x, s: cvx().hstack([np.array([-0.3, -2, 0.1]) - x, x - s]) <= 0,
    ),
    "ball": Set({"type": "ball", "radius": 0.3}, lambda x, s: cvx().norm(x) <= 0.3),
    "ball cut by the box": Set(
        {"type": "ball", "radius": seen(1), "centre": [1.1, 0.5, 0], "states": POSITIVE},
        lambda x, s: cvx().norm(x - np.array([1.1, 0.5, 0])) <= s[0],
    ),
    "l1": Set(
        {"type": "weighted_l1", "limit": 20, "weights": seen(6), "states": {"std": 15}},
        lambda x, s: cvx().norm1(cvx().multiply(s, x)) <= 20,
        size=6,
    ),
    "budget": Set(
        {"type": "weighted_l1", "limit": 2, "weights": [1, 0, 3]},
        lambda x, s: x[0] + 3 * x[2] <= 2,
        low=0.1,
    ),
    "power": Set(
        {"type": "positive_power", "limit": 10, "weights": seen(6), "states": {"std": 8}},
        lambda x, s: cvx().sum(cvx().pos(cvx().multiply(s, x))) <= 10,
        size=6,
    ),
    "power in reverse": Set(
        {"type": "positive_power", "limit": 1.5, "weights": [-1, 2, -3]},
        lambda x, s: -x[0] - 3 * x[2] <= 1.5,
        high=-0.1,
    ),
    "linear": Set(
        {"type": "linear", "A": A.tolist(), "b": [0.5, 1, -0.2, 1.5]},
        lambda x, s: A @ x <= np.array([0.5, 1, -0.2, 1.5]),
    ),
    "moving linear": Set(
        {"type": "linear", "A": A.tolist(), "b": seen(4), "states": POSITIVE},
        lambda x, s: A @ x <= s,
    ),
}
SETS = CONVEX | {
    "allocation": Set({"type": "allocation", "total": 9}, size=4, low=0, high=4),
    "ring": Set({"type": "sets:Ring"}, size=2),
    "exact ring": Set({"type": "sets:ExactRing"}, size=2),
    "islands": Set({"type": "sets:Islands"}, size=2),
}


def constraint_for(name):
    own = SETS[name] if isinstance(name, str) else name
    return attach(own.settings, gym.spaces.Box(own.low, own.high, (own.size,)), OBSERVATIONS)
