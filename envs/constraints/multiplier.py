"""Exact projection onto a box with one more condition, by that condition's multiplier."""

from collections.abc import Callable

import numpy as np

from tightrope.envs.constraints.base import Floats

#: Up to this many knots are tried at once. More are first cut into parts, of which one is kept.
AT_ONCE, PARTS = 20, 5


def first_within(used: Callable[[Floats], Floats], knots: Floats, limit: Floats | float) -> Floats:
    """Shape (batch, 1): the least t, from the first knot to the last, with used(t) ≤ limit.

    `used` maps (batch, k) to (batch, k). It must fall with t, and be linear between the `knots`.
    """
    knots = np.sort(knots, axis=1)
    rows = np.arange(len(knots))[:, None]
    while (last := knots.shape[1] - 1) >= AT_ONCE:
        stride = -(-last // PARTS)
        part = (used(knots[:, stride:last:stride]) > limit).sum(axis=1, keepdims=True)
        knots = knots[rows, np.minimum(part * stride + np.arange(stride + 1), last)]
    over = used(knots) - limit
    after = np.minimum((over > 0).sum(axis=1, keepdims=True), knots.shape[1] - 1)
    before = np.maximum(after - 1, 0)
    start, end = over[rows, before], over[rows, after]
    # Measured back from the later knot, so that a solution near 0 keeps its precision.
    back = np.divide(end, end - start, out=np.zeros_like(end), where=(start > 0) & (end < 0))
    return knots[rows, after] - back * (knots[rows, after] - knots[rows, before])
