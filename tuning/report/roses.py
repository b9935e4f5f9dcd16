"""Where a DDPG actor's choices lay: a rose for each angle, and a histogram for any other output."""

import math
from collections.abc import Sequence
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
    for index, own in enumerate(shares):
        angle = index in found[0]["angles"]
        axes = figure.add_subplot(rows, columns, index + 1, polar=angle)
        (_rose if angle else _histogram)(axes, own)
        if len(shares) > 1:
            axes.set_title(f"output {index}", fontsize=8)
        elif angle:
            cut, diagonals = own[0], own[len(own) // 8 :: len(own) // 4].sum()
            axes.set_xlabel(
                f"at ±π: {cut:.1%}; on the diagonals: {diagonals:.1%}\n"
                f"evenly spread (dashed): {1 / len(own):.1%} and {4 / len(own):.1%}"
            )
    return figure


def _rose(axes: Any, shares: NDArray[np.float64]) -> None:
    """A petal's length is its share."""
    width = 2 * np.pi / len(shares)
    edges = (np.arange(len(shares) + 1) - 0.5) * width - np.pi
    axes.fill(edges.repeat(2)[1:-1], shares.repeat(2), color=COLOURS[0], linewidth=0)
    circle = np.linspace(0, 2 * np.pi, 100)
    axes.plot(circle, np.full(100, 1 / len(shares)), color=BOUND, linestyle="--", linewidth=0.8)
    axes.set_xticks(np.radians(range(0, 360, 45)), ["0", "", "π/2", "", "±π", "", "−π/2", ""])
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
