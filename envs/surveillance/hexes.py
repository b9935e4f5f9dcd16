"""A square world of flat-topped hexes. Places are complex numbers, x + iy, in metres."""

import numpy as np
from numpy.typing import NDArray

#: From flat to flat, which is also from one centre to the next.
ACROSS = 15.0
COLUMN = ACROSS * 3**0.5 / 2
#: The way to each neighbour, anticlockwise from the x axis.
BEARINGS = np.radians([30, 90, 150, -150, -90, -30])
type Places = NDArray[np.complex128]


class Hexes:
    """As many whole columns and rows as have their centres in the world. Odd columns sit higher."""

    def __init__(self, side: float) -> None:
        self.side = side
        self.columns, self.rows = int(side // COLUMN) + 1, int((side - ACROSS / 2) // ACROSS) + 1
        self.count = self.columns * self.rows
        column, row = np.divmod(np.arange(self.count), self.rows)
        centres = COLUMN * column + 1j * ACROSS * (row + column % 2 / 2)
        self._first = (side - centres.real.max() + 1j * (side - centres.imag.max())) / 2
        self.centres: Places = self._first + centres
        beside = self.centres[:, None] + ACROSS * np.exp(1j * BEARINGS)
        nearest = self.at(beside)
        #: Shape (count, 7): each hex and its neighbours. `count` stands for one off the map.
        self.around = np.column_stack(
            [
                np.arange(self.count),
                np.where(abs(self.centres[nearest] - beside) < 1, nearest, self.count),
            ]
        )

    def at(self, places: Places) -> NDArray[np.intp]:
        """The hex with the nearest centre. That also covers the slivers along the border."""
        offsets = (places - self._first)[..., None]
        left = np.minimum(np.maximum(offsets.real // COLUMN, 0), self.columns - 2)
        columns = left + np.arange(2)
        rows = np.rint(offsets.imag / ACROSS - columns % 2 / 2)
        both = (columns * self.rows + np.minimum(np.maximum(rows, 0), self.rows - 1)).astype(
            np.intp
        )
        distances = np.abs(self.centres[both] - places[..., None])
        return np.where(distances[..., 0] <= distances[..., 1], both[..., 0], both[..., 1])

    def tour(self) -> NDArray[np.intp]:
        """Every hex once, each beside the next and the last beside the first.

        It goes up and down the columns, and back along the bottom row. With an odd number of
        columns, it zigzags down the last two together.
        """
        grid = np.arange(self.count).reshape(self.columns, self.rows)
        strips = list(grid[:, 1:])
        if self.columns % 2:
            strips[-2:] = [np.column_stack([strips[-1], strips[-2]]).ravel()]
        there = [strip[:: -1 if number % 2 else 1] for number, strip in enumerate(strips)]
        return np.concatenate([*there, grid[::-1, 0]])
