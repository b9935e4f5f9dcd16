"""Further inputs that resolve the last stretch before a reading's bound."""

import math
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.constraints.states import UNBOUNDED


class Edges(NamedTuple):
    """exp(−|k|·d) for each bounded entry, with d its distance from a bound as a share of its range.

    The bound is the upper one for k > 0. A cost often begins where a range finder nears its end,
    and a network is slow to learn so sharp a threshold from the reading itself.
    """

    entries: NDArray[np.int64]
    bounds: NDArray[np.float64]
    slopes: NDArray[np.float64]

    @classmethod
    def of(cls, space: gym.spaces.Box, k: float) -> Self | None:
        low, high = (bound.ravel().astype(np.float64) for bound in (space.low, space.high))
        (entries,) = np.nonzero((low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED))
        if not (k and len(entries)):
            return None
        low, high = low[entries], high[entries]
        return cls(entries.astype(np.int64), high if k > 0 else low, k / (high - low))

    def after(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """Flat observations with those inputs appended. Beyond its bound, an entry gives 1."""
        exponents = (rows[:, self.entries] - self.bounds) * self.slopes
        return np.concatenate([rows, np.exp(np.minimum(exponents, 0))], axis=1)


def flattened(observations: NDArray[Any], edges: Edges | None) -> NDArray[Any]:
    """What the normaliser sees: a row for each observation."""
    rows = observations.reshape(len(observations), math.prod(observations.shape[1:]))
    return edges.after(rows) if edges else rows
