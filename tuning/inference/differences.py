"""How far one config is ahead of another that was trained on the same seeds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit

from tightrope.tuning.inference.intervals import (
    HARMS,
    ROBUST_SEEDS,
    UPPER,
    Interval,
    hidden_skew,
    mean_interval,
)


def difference(ours: Sequence[float], theirs: Sequence[float], score: str = "") -> Interval:
    """The mean of ours − theirs. The values are paired, since a seed fixes the episodes.

    Each side of a harm brings the skewness that it may hide, by its share of the third moment.
    """
    sides, gaps = np.array([theirs, ours], float), np.subtract(ours, theirs)
    leaning = np.zeros(2)
    if score in HARMS and np.ptp(gaps) > 0:
        leaning = hidden_skew(sides) * np.minimum(1, sides.std(axis=1) / gaps.std()) ** 3
    return mean_interval(gaps.tolist(), leaning=(leaning[0], leaning[1]))


def unpaired_difference(ours: Sequence[float], theirs: Sequence[float]) -> Interval:
    """The same for two sets of seeds, with Welch's interval."""
    sides = [np.array(own, float) for own in (ours, theirs)]
    mean = float(sides[0].mean() - sides[1].mean())
    if min(map(len, sides)) < 2:
        return {"mean": mean, "low": None, "high": None}
    parts = [own.var(ddof=1) / len(own) for own in sides]
    shares = sum(
        (part / (sum(parts) or 1)) ** 2 / (len(own) - 1)
        for part, own in zip(parts, sides, strict=True)
    )
    half = float(stdtrit(1 / (shares or 1), UPPER) * np.sqrt(sum(parts)))
    return {"mean": mean, "low": mean - half, "high": mean + half}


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
