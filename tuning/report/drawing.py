"""The look of every plot: one column of a paper wide, in colours that survive colour blindness."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

#: Okabe and Ito's palette.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
GREY, BOUND = "#9aa3ad", "#c4302b"
STEP_AXES = ("steps", "environment steps", "gradient steps")
LABELS = {"lambda": "λ"}
STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "legend.fontsize": 8,
    # A study's name is text, whatever signs it holds.
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    # Journals refuse the default, Type 3.
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """Plots must be made and drawn inside this."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # A browser finds its own glyphs for a name in another script.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_axes(x: str, y: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.6, 3.0), layout="constrained")
    axes = figure.add_subplot(xlabel=label(x), ylabel=label(y))
    if x in STEP_AXES:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure, axes


def label(score: str) -> str:
    return LABELS.get(score, score.replace("_", " "))


def line_style(index: int) -> dict[str, Any]:
    """Once the colours run out, the dashes change."""
    turn, place = divmod(index, len(COLOURS))
    return {"color": COLOURS[place], "linestyle": ("-", "-.", ":")[turn % 3]}


def draw_intervals(axes: Any, by_step: Mapping[Any, Any], **style: Any) -> None:
    """A point for each mean, with a line through its interval."""
    ends = [[own[end] for own in by_step.values()] for end in ("mean", "low", "high")]
    mean, low, high = np.array(ends, float)
    axes.plot(list(by_step), mean, marker="o", markersize=4, **style)
    axes.vlines(list(by_step), low, high, color=style["color"], linewidth=1)


def mark_bound(draw_line: Any, bound: float | None, name: str) -> None:
    """`draw_line` is an axes' `axhline` or `axvline`."""
    if bound is not None:
        draw_line(bound, color=BOUND, linestyle="--", linewidth=1, label=name)


def add_legend(figure: Figure) -> None:
    """Above the plot, where it hides nothing."""
    handles, names = figure.axes[0].get_legend_handles_labels()
    names = [name if len(name) <= 40 else f"{name[:19]}…{name[-20:]}" for name in names]
    if names:
        columns = max(1, 64 // (max(map(len, names)) + 5))
        figure.legend(handles, names, loc="outside upper left", ncols=columns, columnspacing=1.2)
