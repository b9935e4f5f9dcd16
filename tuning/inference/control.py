"""How a controller brought the cost to its set point, from one run's training curve."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

#: The cost has settled while it is within this share of the limit from the set point.
BAND = 0.4
#: The cost is averaged over this share of the run, since each iteration has few episodes.
WINDOW = 0.1
#: It must stay in the band for this last share of the run, or it may only be passing through.
HELD = 0.25


class Response(NamedTuple):
    """A controller's answer to the cost that learning brings."""

    peak: float
    #: How far the cost peaked above the set point, as a share of the limit.
    overshoot: float
    #: The step after which it stayed in the band. Infinite if it never did.
    settling: float


def response(curve: Sequence[dict[str, Any]], limit: float, set_point: float) -> Response | None:
    """None if no episode ended. A cost below the band is settled if λ is 0: nothing holds it."""
    rows = [(row["step"], row["cost"], row["lambda"]) for row in curve if row["cost"] is not None]
    if not rows:
        return None
    steps, costs, multipliers = np.array(rows).T
    width = math.ceil(WINDOW * len(rows))
    # A limit of 0 is no unit, so the controller's own is used: the largest cost.
    unit = limit or costs.max() or 1.0
    smooth = np.convolve(costs, np.ones(width) / width, "valid")
    errors = (smooth - set_point * limit) / unit
    outside = (errors > BAND) | ((errors < -BAND) & (multipliers[width - 1 :] > 0))
    left = float(steps[width - 1 :][outside].max(initial=0))
    settled = left <= (1 - HELD) * steps[-1]
    return Response(
        float(smooth.max()), max(0.0, float(errors.max())), left if settled else math.inf
    )
