"""Reads the numbers among an environment's or a constraint's settings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightrope.envs.errors import EnvError


def as_floats(given: Any) -> NDArray[np.float64]:
    """A number, or nested lists of them. Anything else, a truth value too, gives NaN."""
    try:
        truth = any(isinstance(own, bool) for own in np.array(given, object).flat)
        return np.array(np.nan if truth else given, np.float64)
    except TypeError, ValueError, OverflowError:
        return np.array(np.nan)


def number(name: str, given: Any, low: float, high: float, *, whole: bool = False) -> float:
    value = as_floats(given)
    if value.ndim or not low <= value <= high or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise EnvError(f"{name} must be {kind} from {low:,.0f} to {high:,.0f}, not {given!r}")
    return float(value)
