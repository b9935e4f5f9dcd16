"""Turns a number that an environment gives at each step into a score of the episode."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tightrope.envs.errors import EnvError

Reduction = Literal["last", "sum", "mean", "max", "min"]
#: How each takes in a step's value, which is NaN where the step has none.
FOLDS: dict[Reduction, Any] = {
    "last": lambda so_far, value: np.where(np.isnan(value), so_far, value),
    "max": np.fmax,
    "min": np.fmin,
    # Infinities of both signs must not cancel into the NaN that stands for no value.
    **dict.fromkeys(
        ("sum", "mean"),
        lambda so_far, value: np.nansum([so_far, np.where(np.isinf(value), np.inf, value)], axis=0),
    ),
}
#: What an episode's scores and a step's info already use, and with an action constraint.
TAKEN = ("return", "cost", "violations", "violation_size", "saturation", "final_obs")
TAKEN_BY_CONSTRAINT = ("violation", "executed")


def check_metrics(metrics: Mapping[str, Reduction], *, constrained: bool) -> None:
    for name, how in metrics.items():
        if name in TAKEN or (constrained and name in TAKEN_BY_CONSTRAINT):
            raise EnvError(f"Tightrope uses '{name}' itself. Give your metric another name")
        if how not in FOLDS:
            raise EnvError(f"the metric '{name}' takes one of {', '.join(FOLDS)}, not {how!r}")


class Tally:
    """The metrics of one episode in each copy."""

    def __init__(self, metrics: Mapping[str, Reduction], size: int) -> None:
        self._metrics = metrics
        self._so_far = {name: np.full(size, np.nan) for name in metrics}

    def add(self, info: Mapping[str, Any], playing: NDArray[np.bool_]) -> None:
        for name, so_far in self._so_far.items():
            if name not in info:
                raise EnvError(f"no step's info has the metric '{name}'")
            np.copyto(so_far, FOLDS[self._metrics[name]](so_far, info[name]), where=playing)

    def scores(self, lengths: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        for name, values in self._so_far.items():
            if not np.isfinite(values).all():
                raise EnvError(
                    f"an episode had no finite {self._metrics[name]} of info['{name}']. Give it in "
                    "every episode, or take its sum, for which a step without it counts as 0"
                )
        return {
            name: values / lengths if self._metrics[name] == "mean" else values
            for name, values in self._so_far.items()
        }
