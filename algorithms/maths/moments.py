"""Running means and variances."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Moments:
    """The mean and variance of each column of the rows seen so far."""

    mean: NDArray[np.float64]
    variance: NDArray[np.float64]
    count: int = 0

    @property
    def std(self) -> NDArray[np.float64]:
        return np.sqrt(self.variance)

    def including(self, rows: NDArray[Any], *, min_weight: float = 0.0) -> Self:
        """The moments with `rows` added. A `min_weight` for the new rows makes old ones fade."""
        count = self.count + len(rows)
        weight = max(len(rows) / count, min_weight)
        shift = rows.mean(axis=0, dtype=np.float64) - self.mean
        within = (1 - weight) * self.variance + weight * rows.var(axis=0, dtype=np.float64)
        between = weight * (1 - weight) * shift**2
        return type(self)(self.mean + weight * shift, within + between, count)
