"""Confidence intervals."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from scipy.special import stdtrit


def mean_interval(values: Sequence[float]) -> dict[str, float | None]:
    """The mean with Student's two-sided 95% interval. One value gives no interval."""
    mean, count = fmean(values), len(values)
    if count < 2:
        return {"mean": mean, "low": None, "high": None}
    half = float(stdtrit(count - 1, 0.975)) * stdev(values) / math.sqrt(count)
    return {"mean": mean, "low": mean - half, "high": mean + half}
