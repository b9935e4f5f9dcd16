"""How the critics see actions and rewards."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tightrope.algorithms.ddpg.replay import Steps
from tightrope.algorithms.policy.actions import BoxActions
from tightrope.envs.constraints.base import Floats


class Units(NamedTuple):
    """(action − middle) / half_width, and reward / `reward`.

    Each of the angles `paired` is seen as its sine, with its cosine after all the actions.
    """

    middle: Floats
    half_width: Floats
    reward: float
    paired: list[int]

    @classmethod
    def of(cls, steps: Steps, box: BoxActions, paired: list[int]) -> Self:
        """From the range of some steps, so that no task's scale matters."""
        low, high = (end(steps.actions.astype(np.float64), axis=0) for end in (np.min, np.max))
        middle, half_width = (high + low) / 2, np.where(high > low, (high - low) / 2, 1.0)
        middle[paired], half_width[paired] = box.centre[paired], box.radius[paired] / np.pi
        reward = float(np.sqrt(np.mean(steps.rewards.astype(np.float64) ** 2)))
        return cls(middle, half_width, reward or 1.0, paired)

    def seen(self, actions: NDArray[Any]) -> Floats:
        """The last axis is the action's."""
        scaled = (actions - self.middle) / self.half_width
        if not self.paired:
            return scaled
        angles = scaled[..., self.paired]
        scaled[..., self.paired] = np.sin(angles)
        return np.concatenate([scaled, np.cos(angles)], axis=-1)

    def backward(self, seen: Floats, by_seen: NDArray[Any]) -> Floats:
        """∂loss/∂actions, given ∂loss/∂seen."""
        size, paired = len(self.middle), self.paired
        by_scaled = by_seen[:, :size]
        if paired:
            by_scaled = by_scaled.copy()
            by_scaled[:, paired] *= seen[:, size:]
            by_scaled[:, paired] -= by_seen[:, size:] * seen[:, paired]
        return by_scaled / self.half_width
