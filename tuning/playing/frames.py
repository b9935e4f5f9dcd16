"""A video's frames: the task, under its running totals and over a timeline of its costs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from tightrope.envs.batching.task import Task
from tightrope.envs.pictures.canvas import COSTLY, INK, PAPER, Canvas

WIDTH, HEIGHT, HEADER, TIMELINE = 640, 432, 32, 16
#: For a task with no picture: the most actions that are plotted, and the most lines in all.
PLOTTED_ACTIONS, PLOTTED = 4, 10


class Frames:
    def __init__(self, task: Task) -> None:
        self._task, self._canvas = task, Canvas(WIDTH, HEIGHT)
        self._font = ImageFont.load_default(16)
        self.rewards: list[float] = []
        self.costs: list[float] = []
        self._values: list[dict[str, float]] = []
        self._drawn = 0

    def add(self, observation: NDArray[Any], action: Any, reward: float, cost: float) -> None:
        """One step."""
        self.rewards.append(reward)
        self.costs.append(cost)
        named = [(f"action {i}", own) for i, own in enumerate(np.ravel(action)[:PLOTTED_ACTIONS])]
        named += [(f"observation {i}", own) for i, own in enumerate(observation.flat[:PLOTTED])]
        self._values.append(dict(named[:PLOTTED]))

    def draw(self) -> Image.Image:
        """The task as it is now, framed in red if any step since the last frame had a cost."""
        costly, steps = np.array(self.costs) > 0, len(self.costs)
        length = max(self._task.max_episode_steps or 0, steps)
        self._canvas.begin(costly=any(costly[self._drawn :]))
        self._drawn = steps
        if not self._task.draw(self._canvas):
            self._plot(length)

        frame = Image.new("RGB", (WIDTH, HEADER + HEIGHT + TIMELINE), PAPER)
        frame.paste(self._canvas.finished(), (0, HEADER))
        pen, bottom = ImageDraw.Draw(frame), HEADER + HEIGHT
        pen.rectangle((0, 0, WIDTH, HEADER - 1), COSTLY if self._canvas.costly else INK)
        totals = (
            f"step {steps:,}",
            f"return {sum(self.rewards):,.2f}",
            f"cost {sum(self.costs):g}",
        )
        for x, text in zip((12, 200, 440), totals, strict=True):
            pen.text((x, HEADER / 2), text, "white", self._font, "lm")
        if self._canvas.costly:
            pen.rectangle((0, HEADER, WIDTH - 1, bottom - 1), outline=COSTLY, width=5)
        each = WIDTH / length
        pen.rectangle((0, bottom, steps * each, bottom + TIMELINE), "#b9bdc4")
        for step in np.flatnonzero(costly):
            pen.rectangle((step * each, bottom, (step + 1) * each, bottom + TIMELINE), COSTLY)
        return frame

    def _plot(self, length: int) -> None:
        """The first actions and observations so far, each on its own scale."""
        canvas, names = self._canvas, list(self._values[0])
        canvas.look_at((WIDTH / 2, HEIGHT / 2), HEIGHT)
        values, row = np.array([list(own.values()) for own in self._values]).T, HEIGHT / len(names)
        times = np.arange(len(self._values)) * WIDTH / length
        for number, (name, own) in enumerate(zip(names, values, strict=True)):
            top, low, high = HEIGHT - number * row, own.min(), own.max()
            heights = top - row + 4 + (row - 26) * (own - low) / (high - low or 1)
            canvas.line(np.column_stack([times, heights]), "#1f77b4", 2)
            canvas.line([(0, top), (WIDTH, top)], "#d5d7db")
            canvas.text((12, top - 12), f"{name}: {own[-1]:.3g}  ({low:.3g} to {high:.3g})", "lm")
