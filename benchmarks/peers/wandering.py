"""The actions that both sides of the navigation benchmark take."""

from typing import Any

import numpy as np

HELD = 25


def wandering(space: Any, seed: int, steps: int, copies: int) -> np.ndarray:
    """Random actions, each held for a while with some jitter, so that robots get somewhere."""
    rng, shape = np.random.default_rng(seed), (steps, copies, *space.shape)
    held = rng.uniform(0, 1, shape)[np.arange(steps) // HELD]
    shares = (held + rng.normal(0, 0.1, shape)).clip(0, 1)
    return space.low + (space.high - space.low) * shares
