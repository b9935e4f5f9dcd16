"""How far one config is ahead of another that was trained on the same seeds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from tightrope.tuning.inference.intervals import ROBUST_SEEDS, UPPER, Interval, mean_interval


def difference(ours: Sequence[float], theirs: Sequence[float]) -> Interval:
    """The mean of ours − theirs. The values are paired, since a seed fixes the episodes."""
    return mean_interval(np.subtract(ours, theirs).tolist())


def probability_of_improvement(ours: Sequence[float], theirs: Sequence[float]) -> Interval | None:
    """How often a run of ours beats a run of theirs, with a tie as half.

    The interval holds each p that is within 1.96 of its own standard errors of the estimate
    (Newcombe's score method), so it keeps a width even if every run of one side wins.
    """
    count = len(ours)
    if count < ROBUST_SEEDS:
        return None
    share = float(np.mean(np.sign(np.subtract.outer(ours, theirs))) + 1) / 2
    p = np.linspace(0, 1, 10_001)
    variance = p * (1 - p) * (1 + (count - 1) * ((1 - p) / (2 - p) + p / (1 + p))) / count**2
    held = p[(p - share) ** 2 <= ndtri(UPPER) ** 2 * variance]
    return {"mean": share, "low": float(held[0]), "high": float(held[-1])}
