"""A search space in Optuna's terms, and the configs that its samplers propose."""

import json
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna
from numpy.typing import NDArray
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, create_trial

from tightrope.tuning.study_file.space import Choices, Range, Space


def distribution(dimension: Range | Choices) -> BaseDistribution:
    """A searched parameter as Optuna describes it."""
    if isinstance(dimension, Choices):
        return CategoricalDistribution([as_label(choice) for choice in dimension.choices])
    if isinstance(dimension.low, int):
        return IntDistribution(dimension.low, dimension.high, log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def as_label(value: Any) -> Any:
    """Optuna stores only plain values, so a list such as `hidden` goes in as text."""
    return json.dumps(value) if isinstance(value, list | dict) else value


def from_labels(labels: dict[str, Any], space: Space) -> dict[str, Any]:
    """The parameters that Optuna's values stand for."""
    params = {}
    for name, dimension in space.searched.items():
        listed = dimension.choices if isinstance(dimension, Choices) else []
        params[name] = next((c for c in listed if as_label(c) == labels[name]), labels[name])
    return params


def optuna_trial(params: dict[str, Any], space: Space, **fields: Any) -> FrozenTrial:
    """A config as an Optuna trial."""
    return create_trial(
        params={name: as_label(value) for name, value in params.items()},
        distributions={name: distribution(own) for name, own in space.searched.items()},
        **fields,
    )


def grid(space: Space, seed: int, start: int) -> Iterator[dict[str, Any]]:
    """Every config, in a shuffled order, from the place `start`."""
    sizes = [int(dimension.size) for dimension in space.searched.values()]
    for index in np.roll(np.random.default_rng(seed).permutation(math.prod(sizes)), -start):
        cell = zip(space.searched.items(), np.unravel_index(index, sizes), strict=True)
        yield {name: dimension.extremes[position] for (name, dimension), position in cell}


def draw(space: Space, seed: int, count: int) -> list[dict[str, Any]]:
    """Random configs by the hundred, for which asking Optuna each time is too slow."""
    rng = np.random.default_rng(seed)
    columns = [_drawn(own, rng.random(count)) for own in space.searched.values()]
    return [dict(zip(space.searched, row, strict=True)) for row in zip(*columns, strict=True)]


def _drawn(dimension: Range | Choices, shares: NDArray[np.float64]) -> list[Any]:
    if isinstance(dimension, Choices):
        return [dimension.choices[int(share * dimension.size)] for share in shares]
    whole = isinstance(dimension.low, int)
    low, high = dimension.low, dimension.high + whole
    values = low * (high / low) ** shares if dimension.log else low + (high - low) * shares
    return values.clip(*dimension.extremes).astype(int if whole else float).tolist()


def ask(sampler: BaseSampler, space: Space, evidence: list[FrozenTrial]) -> dict[str, Any]:
    """What a sampler proposes when it has seen `evidence`."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = {name: distribution(own) for name, own in space.searched.items()}
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(evidence)
        return from_labels(study.ask(distributions).params, space)
