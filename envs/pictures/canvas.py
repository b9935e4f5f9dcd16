"""What a task draws on, in its own coordinates, with y upwards."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

#: A CSS name or code, or red, green, blue and opacity from 0 to 255.
Colour = str | tuple[int, ...]
PAPER, INK, FAINT, COSTLY = "#f7f7f4", "#2b2f36", "#8a8f98", "#d62728"
#: It is drawn this many times as large, and shrunk, which smooths its edges.
FINE = 2


class Canvas:
    """The frames of one episode, one after another."""

    def __init__(self, width: int, height: int) -> None:
        self._size = (width * FINE, height * FINE)
        self._font = ImageFont.load_default(12 * FINE)
        self._trails: dict[int, list[tuple[NDArray[np.float64], bool]]] = defaultdict(list)
        self.begin(costly=False)

    def begin(self, *, costly: bool) -> None:
        """Start a frame. `costly` is whether any step since the last one had a cost."""
        self.costly = costly
        self._image = Image.new("RGB", self._size, PAPER)
        self._pen = ImageDraw.Draw(self._image, "RGBA")
        self.look_at((0, 0), 2)

    def look_at(self, centre: ArrayLike, height: float) -> None:
        """Show that much of the task from top to bottom."""
        self._scale = np.array([1, -1]) * self._size[1] / height
        self._origin = np.divide(self._size, 2) - self._scale * centre

    def polygon(self, points: ArrayLike, fill: Colour, outline: Colour | None = None) -> None:
        corners = self._pixels(points)
        self._pen.polygon(corners, fill)
        if outline:
            self._pen.line(corners + corners[:2], outline, FINE)

    def box(self, one: ArrayLike, opposite: ArrayLike, fill: Colour) -> None:
        (left, bottom), (right, top) = np.array([one, opposite])
        self.polygon([(left, bottom), (right, bottom), (right, top), (left, top)], fill)

    def line(self, points: ArrayLike, colour: Colour = INK, width: int = 1) -> None:
        self._pen.line(self._pixels(points), colour, width * FINE)

    def text(self, at: ArrayLike, text: str, anchor: str = "mm") -> None:
        """`anchor` is Pillow's: "lm" puts the middle of the text's left end there."""
        x, y = self._pixels(at)
        self._pen.text((x, y), text, INK, self._font, anchor)

    def note(self, text: str) -> None:
        """In the top left corner."""
        self._pen.multiline_text((12 * FINE, 12 * FINE), text, INK, self._font)

    def trail(
        self, point: ArrayLike, of: int = 0, *, last: int = 1000, colour: Colour = FAINT
    ) -> None:
        """Add to one thing's path, and draw its last points, with costly stretches marked."""
        self._trails[of].append((np.array(point), self.costly))
        points, costly = map(np.array, zip(*self._trails[of][-last:], strict=True))
        changes = np.flatnonzero(np.diff(costly)) + 1
        for start, stop in zip([0, *changes], [*changes, len(points)], strict=True):
            style = (COSTLY, 3) if costly[start] else (colour, 1)
            self.line(points[max(start - 1, 0) : stop], *style)

    def show(self, pixels: NDArray[Any]) -> None:
        """Fill the frame with a picture that was made elsewhere."""
        self._image.paste(ImageOps.pad(Image.fromarray(pixels), self._size, color=PAPER))

    def finished(self) -> Image.Image:
        return self._image.reduce(FINE)

    def _pixels(self, points: ArrayLike) -> list[float]:
        return (np.asarray(points) * self._scale + self._origin).ravel().tolist()
