"""Policies that are plain functions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: From a batch of observations to their actions.
Rule = Callable[[NDArray[Any]], NDArray[Any]]


class Script(NamedTuple):
    """A rule that is made for each batch, from its task and a seeded generator."""

    start: Callable[[Any, np.random.Generator], Rule]
