"""How the actor's samples become an environment's actions."""

from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.maths.distributions import Categorical, Gaussian
from tightrope.algorithms.maths.squashing import wrapped
from tightrope.envs.batching.angles import AngularBox, angles_of
from tightrope.envs.constraints.states import UNBOUNDED


class DiscreteActions:
    """One of n choices, from a softmax."""

    distribution = Categorical

    def __init__(self, space: gym.spaces.Discrete) -> None:
        self.space = space
        self.size = int(space.n)
        self.angles: list[int] = []

    def to_env(self, samples: NDArray[Any]) -> NDArray[Any]:
        return samples + self.space.start if self.space.start else samples

    def describe(self) -> dict[str, Any]:
        return {"type": "discrete", "n": self.size, "start": int(self.space.start)}


class BoxActions:
    """Samples with [−1, 1] stretched over each bounded dimension, then clipped. Angles wrap."""

    distribution = Gaussian

    def __init__(self, space: gym.spaces.Box) -> None:
        self.space = space
        self.size, self.angles = space.low.size, angles_of(space)
        self._low, self._high = space.low.ravel(), space.high.ravel()
        bounded = (np.abs([self._low, self._high], dtype=float) < UNBOUNDED).all(axis=0)
        low, high = np.where(bounded, self._low, -1), np.where(bounded, self._high, 1)
        self.centre, self.radius = high / 2 + low / 2, high / 2 - low / 2

    def to_env(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.angles:
            samples = samples.copy()
            samples[:, self.angles] = wrapped(samples[:, self.angles])
        actions = (self.centre + self.radius * samples).astype(self.space.dtype, copy=False)
        return np.minimum(np.maximum(actions, self._low), self._high).reshape(-1, *self.space.shape)

    def describe(self) -> dict[str, Any]:
        # As text, because JSON has no infinity.
        low, high = (bound.astype(str).tolist() for bound in (self.space.low, self.space.high))
        box = {"type": "box", "low": low, "high": high, "dtype": str(self.space.dtype)}
        return box | {"angles": self.angles}


Actions = DiscreteActions | BoxActions


def actions_for(space: gym.Space[Any]) -> Actions:
    """The mapping for a Discrete or Box space."""
    if isinstance(space, gym.spaces.Discrete):
        return DiscreteActions(space)
    return BoxActions(cast(gym.spaces.Box, space))


def actions_from(description: dict[str, Any]) -> Actions:
    """The inverse of `describe`."""
    if description["type"] == "discrete":
        return DiscreteActions(gym.spaces.Discrete(description["n"], start=description["start"]))
    dtype = description["dtype"]
    low, high = (np.array(description[bound]).astype(dtype) for bound in ("low", "high"))
    box = gym.spaces.Box(low, high, dtype=dtype)
    return BoxActions(AngularBox(box, description.get("angles", [])))
