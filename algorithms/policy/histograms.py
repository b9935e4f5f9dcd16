"""Where in the cube [−1, 1]ⁿ an actor's choices lay."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

#: For an angle that is 5° each, and ±π and the diagonals lie in the middle of theirs.
BINS = 72


class Histograms(NamedTuple):
    #: Shape (n, BINS). An angle's first bin is centred on ±1, and any other's begins at −1.
    counts: NDArray[np.int64]
    angles: list[int]

    @classmethod
    def empty(cls, size: int, angles: list[int]) -> Self:
        return cls(np.zeros((size, BINS), np.int64), angles)

    def add(self, samples: NDArray[Any]) -> None:
        """`samples` is (batch, n)."""
        places = (np.nan_to_num(samples) + 1) * (BINS / 2)
        places[:, self.angles] = (places[:, self.angles] + 0.5) % BINS
        bins = np.minimum(places.astype(np.intp), BINS - 1)
        np.add.at(self.counts, (np.arange(len(self.counts)), bins), 1)
