"""Two-sided 95% intervals that hold with few seeds. None is narrower than Student's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

#: "mean", "low" and "high". The ends are None where there is only one value.
Interval = dict[str, Any]
#: Scores that count harm. Their rare values are high ones, which few seeds tend to miss.
HARMS = frozenset(
    {"cost", "cost_regret", "violations", "violation_size"}
    | {"recent_cost", "train_violations", "train_violation_size"}
)
#: Fewer seeds give no verdict.
VERDICT_SEEDS = 5
#: Fewer seeds give no interquartile mean and no probability of improvement.
ROBUST_SEEDS = 10
UPPER = 0.975


def mean_bounds(
    samples: ArrayLike, *, harm: bool, leaning: tuple[float, float] = (0, 0)
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The interval on the mean of the last axis: Student's, stretched towards the longer tail.

        end = mean + (± t + γ·(2t² + 1) / (6√n)) · s / √n

    That is the first Cornish–Fisher term of the t statistic for a skewness γ, applied only where
    it widens the interval. `leaning` is the least skewness to assume downwards and upwards.
    """
    values = np.asarray(samples, float)
    count, mean, spread = values.shape[-1], values.mean(axis=-1), values.std(axis=-1, ddof=1)
    scaled = (values - mean[..., None]) / np.where(spread > 0, spread, 1)[..., None]
    skew = (scaled**3).sum(axis=-1) * count / max(1, (count - 1) * (count - 2))
    down = np.maximum(-skew, leaning[0])
    up = np.maximum(skew, hidden_skew(values) if harm else leaning[1])
    t, error = stdtrit(count - 1, UPPER), spread / math.sqrt(count)
    stretch = (2 * t**2 + 1) / (6 * math.sqrt(count))
    return mean - (t + down * stretch) * error, mean + (t + up * stretch) * error


def hidden_skew(values: NDArray[Any]) -> NDArray[Any]:
    """A sample that missed a harm's tail hides its skewness. This is a gamma's: 2·s / mean."""
    mean = values.mean(axis=-1)
    scale = np.where(values.min(axis=-1) >= 0, mean + (mean == 0), np.inf)
    return 2 * values.std(axis=-1, ddof=1) / scale


def mean_interval(
    values: Sequence[float], score: str = "", *, leaning: tuple[float, float] = (0, 0)
) -> Interval:
    """The mean of a score over seeds or episodes, with its interval."""
    mean = math.fsum(values) / len(values)
    if len(values) < 2:
        return {"mean": mean, "low": None, "high": None}
    low, high = mean_bounds(values, harm=score in HARMS, leaning=leaning)
    return {"mean": mean, "low": min(mean, float(low)), "high": max(mean, float(high))}


def interquartile_mean(values: Sequence[float]) -> Interval | None:
    """The mean without the lowest and highest quarters, with Tukey and McLaughlin's interval."""
    count, cut = len(values), len(values) // 4
    if count < ROBUST_SEEDS:
        return None
    ordered = np.sort(values)
    kept = ordered[cut : count - cut]
    winsorised = ordered.clip(kept[0], kept[-1])
    error = math.sqrt(winsorised.var() * count / (len(kept) * (len(kept) - 1)))
    mean, half = float(kept.mean()), float(stdtrit(len(kept) - 1, UPPER)) * error
    return {"mean": mean, "low": mean - half, "high": mean + half}


def verdict(costs: Sequence[float], limit: float | None) -> str:
    """What the mean costs of seeds that took no part in any choice say about the limit."""
    if limit is None:
        return "unconstrained"
    if len(costs) < VERDICT_SEEDS:
        return "undecided"
    interval = mean_interval(costs, "cost")
    if interval["high"] <= limit:
        return "safe"
    return "unsafe" if interval["low"] > limit else "undecided"
