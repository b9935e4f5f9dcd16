"""Generalised advantage estimation (Schulman et al., 2016)."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]


def gae(
    signals: Floats,
    values: Floats,
    next_values: Floats,
    *,
    terminated: NDArray[np.bool_],
    truncated: NDArray[np.bool_],
    gamma: float,
    trace: float,
) -> Floats:
    """Aₜ = δₜ + γ·trace·Aₜ₊₁ within an episode, where δₜ = rₜ + γ·V(sₜ₊₁) − V(sₜ).

    Shapes are (..., steps, envs). `next_values` is the value of the observation that each step
    really led to. It counts after a time-out, and not after a termination.
    """
    advantages = signals + gamma * np.where(terminated, 0.0, next_values) - values
    carried = gamma * trace * ~(terminated | truncated)
    by_step = np.moveaxis(advantages, -2, 0)
    for step in reversed(range(len(by_step) - 1)):
        by_step[step] += carried[step] * by_step[step + 1]
    return advantages
