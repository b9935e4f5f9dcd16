"""Draws from a box around the set until a draw is inside. Exact, but slow for a thin set."""

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.errors import SamplingError

#: The most draws for one sample, on average over a block of states.
MAX_DRAWS = 3000
#: The first block is small, so that a hopeless case shows at once.
FIRST_BLOCK, BLOCK = 256, 4096
DRAWS_AT_ONCE = 8192


def sample(constraint: Constraint, states: Floats, rng: np.random.Generator) -> Floats:
    """One action for each state. No state is dropped for being hard, which would bias the rest."""
    blocks = np.split(states, range(FIRST_BLOCK, len(states), BLOCK))
    return np.concatenate([_block(constraint, block, rng) for block in blocks])


def _block(constraint: Constraint, states: Floats, rng: np.random.Generator) -> Floats:
    # With the batch on the last axis, NumPy sums over the few entries of an action far faster.
    low, high = (bound.T[: constraint.free] for bound in constraint.bounds(states))
    widths = high - low + constraint.integer
    actions = np.empty((len(states), constraint.size))
    waiting, drawn = np.arange(len(states)), 0
    while len(waiting):
        if drawn > MAX_DRAWS * max(len(states), FIRST_BLOCK):
            raise SamplingError(
                f"rejection sampling accepts almost nothing: {len(states) - len(waiting):,} of "
                f"{drawn:,} draws"
            )
        tries = max(1, DRAWS_AT_ONCE // len(waiting))
        start, width, own = (a[:, waiting].repeat(tries, 1) for a in (low, widths, states.T))
        leading = start + width * rng.random(width.shape)
        draws = constraint.complete((np.floor(leading) if constraint.integer else leading).T)
        inside = (constraint.overshoot(draws, own.T) <= 0).reshape(len(waiting), tries)
        found = inside.any(axis=1)
        actions[waiting[found]] = draws[
            np.flatnonzero(found) * tries + inside[found].argmax(axis=1)
        ]
        waiting, drawn = waiting[~found], drawn + inside.size
    return actions
