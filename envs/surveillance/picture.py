"""The world from above: fresher hexes are darker, and those of the no-fly zone are red."""

import numpy as np
from numpy.typing import NDArray

from tightrope.envs.pictures.canvas import COSTLY, INK, Canvas
from tightrope.envs.surveillance.hexes import ACROSS, Hexes, Places

CORNERS = ACROSS / 3**0.5 * np.exp(1j * np.radians(np.arange(0, 360, 60)))
EMPTY, FRESH, BANNED = np.array([(255, 255, 255), (33, 113, 181), (246, 200, 200)])
#: The steps that each agent's trail shows.
TRAIL = 12


def draw_world(
    canvas: Canvas,
    hexes: Hexes,
    shares: NDArray[np.float64],
    banned: NDArray[np.bool_],
    agents: Places,
) -> None:
    side = hexes.side
    canvas.look_at((side / 2, side / 2), side + ACROSS)
    for centre, share, closed in zip(hexes.centres, shares[:-1], banned[:-1], strict=True):
        empty = BANNED if closed else EMPTY
        fill = tuple((empty + share * (FRESH - empty)).astype(int).tolist())
        canvas.polygon(_points(centre + CORNERS), fill, "#c5c9cf")
    for centre in hexes.centres[banned[:-1]]:
        canvas.line(_points(centre + 0.93 * CORNERS[np.arange(7) % 6]), COSTLY)
    canvas.line(side * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]))
    for number, place in enumerate(agents):
        canvas.trail((place.real, place.imag), number, last=TRAIL, colour=INK)
    for place in agents:
        canvas.polygon(_points(place + side / 450 * CORNERS), "#ff9f1c", INK)


def _points(places: Places) -> NDArray[np.float64]:
    return np.column_stack([places.real, places.imag])
