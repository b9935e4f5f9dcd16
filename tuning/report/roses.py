"""Where a DDPG actor's choices lay: a rose for each angle, and a histogram for any other output."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from tightrope.tuning.record.record import Record
from tightrope.tuning.report.drawing import BOUND, COLOURS
from tightrope.tuning.search.trials import Job

#: Of an action with more entries, the first so many are drawn.
MOST_DRAWN = 24


def choices_figure(record: Record, runs: Sequence[Job], step: int, title: str) -> Figure | None:
    """Of the runs together, each with equal weight. None if they have no such counts."""
    stored = [record.details(job, step)[1] for job in runs]
    found = [details.histograms for details in stored if details.histograms]
    if len(found) < len(stored):
        return None
    counts = np.array([own["counts"] for own in found])
    shares = (counts / counts.sum(axis=2, keepdims=True)).mean(axis=0)[:MOST_DRAWN]
    saturation = fmean(fmean(details.episodes["saturation"]) for details in stored)

    columns = min(len(shares), 2 if len(shares) <= 4 else 3)
    rows = math.ceil(len(shares) / columns)
    height = 3.8 if len(shares) == 1 and found[0]["angles"] else max(2.4, 0.4 + 1.5 * rows)
    figure = Figure(figsize=(4.6, height), layout="constrained")
    figure.suptitle(f"{title}, {step:,} steps: {saturation:.1%} saturated", fontsize=9)
    ranges = dict(zip(found[0]["angles"], found[0]["ranges"], strict=True))
    for index, own in enumerate(shares):
        angle, ends = index in found[0]["angles"], ranges.get(index, (-np.pi, np.pi))
        axes = figure.add_subplot(rows, columns, index + 1, polar=angle)
        _rose(axes, own, *ends) if angle else _histogram(axes, own)
        if len(shares) > 1:
            axes.set_title(f"output {index}", fontsize=8)
        elif angle:
            cut, diagonals = own[0], own[len(own) // 8 :: len(own) // 4].sum()
            axes.set_xlabel(
                f"at {quarters(*ends)[2]}: {cut:.1%}; on the diagonals: {diagonals:.1%}\n"
                f"evenly spread (dashed): {1 / len(own):.1%} and {4 / len(own):.1%}"
            )
    return figure


def quarters(low: float, high: float) -> list[str]:
    """In the environment's units: a range's middle, upper quarter, two ends and lower quarter."""

    def text(value: float) -> str:
        halves = round(2 * value / np.pi)
        if not (halves and np.allclose([high - low, value], [2 * np.pi, halves * np.pi / 2], 1e-3)):
            return f"{round(value, 3) + 0:g}"
        return f"{Fraction(halves, 2).numerator}π{'/2' * (halves % 2)}"

    first, lower, middle, upper, last = (
        re.sub(r"\b1π", "π", text(own)).replace("-", "−") for own in np.linspace(low, high, 5)
    )
    return [middle, upper, f"±{last}" if low == -high else f"{first} = {last}", lower]


def _rose(axes: Any, shares: NDArray[np.float64], low: float, high: float) -> None:
    """A petal's length is its share. An angle of 0 points to the right."""
    axes.set_theta_offset(np.pi * (high + low) / (high - low))
    width = 2 * np.pi / len(shares)
    edges = (np.arange(len(shares) + 1) - 0.5) * width - np.pi
    axes.fill(edges.repeat(2)[1:-1], shares.repeat(2), color=COLOURS[0], linewidth=0)
    circle = np.linspace(0, 2 * np.pi, 100)
    axes.plot(circle, np.full(100, 1 / len(shares)), color=BOUND, linestyle="--", linewidth=0.8)
    labels = [
        text for quarter in quarters(low, high) for text in (quarter.replace(" = ", "\n"), "")
    ]
    axes.set_xticks(np.radians(range(0, 360, 45)), labels)
    top = 1.05 * max(shares.max(), 3 / len(shares))
    axes.set(ylim=(0, top), rlabel_position=68)
    axes.set_yticks([own for own in MaxNLocator(3).tick_values(0, top) if 0 < own < top])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(labelsize=7, pad=0)


def _histogram(axes: Any, shares: NDArray[np.float64]) -> None:
    axes.stairs(shares, np.linspace(-1, 1, len(shares) + 1), fill=True, color=COLOURS[0])
    axes.set(xticks=(-1, 0, 1), xlim=(-1.06, 1.06))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(labelsize=7)
