"""Scores of the training episodes, which are steadier than those of one evaluation."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

RECENT = ("recent_return", "recent_cost")


def recent_scores(curve: Sequence[Mapping[str, Any]]) -> dict[str, float | None]:
    """Means over the iterations in the second half of a curve. None if no episode ended there."""
    rows = [row for row in curve if 2 * row["step"] > curve[-1]["step"] and row["episodes"]]
    return {
        name: fmean(row[name.removeprefix("recent_")] for row in rows) if rows else None
        for name in RECENT
    }
