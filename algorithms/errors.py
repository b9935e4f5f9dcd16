"""Errors of training."""

import numpy as np
from numpy.typing import ArrayLike


class DivergedError(ArithmeticError):
    """Something that must be a number became NaN or infinite."""


def require_finite(**arrays: ArrayLike) -> None:
    """Raise, naming the first argument that holds a NaN or an infinity."""
    for name, values in arrays.items():
        if not np.isfinite(values).all():
            raise DivergedError(f"NaN or infinity in the {name.replace('_', ' ')}")
