"""Proposes the next config with Optuna. A proposal depends only on the trials so far."""

import json
import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, GPSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import State, Trial
from tightrope.tuning.study_file.schema import SearchSettings
from tightrope.tuning.study_file.space import Choices, Range, Space

#: Model-based samplers draw at random until this many trials have ended.
RANDOM_TRIALS = 8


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


def propose(
    space: Space, settings: SearchSettings, trials: Sequence[Trial], rules: Rules
) -> dict[str, Any]:
    """A config that no trial has had. The space must still hold one."""
    tried = [trial.params for trial in trials]
    return next(own for own in _candidates(space, settings, trials, rules) if own not in tried)


def _candidates(
    space: Space, settings: SearchSettings, trials: Sequence[Trial], rules: Rules
) -> Iterator[dict[str, Any]]:
    if settings.sampler == "grid":
        sizes = [int(dimension.size) for dimension in space.searched.values()]
        order = np.random.default_rng(settings.seed).permutation(math.prod(sizes))
        for index in np.roll(order, -len(trials)):
            cell = zip(space.searched.items(), np.unravel_index(index, sizes), strict=True)
            yield {name: dimension.extremes[position] for (name, dimension), position in cell}
    # A seed for each proposal keeps a resumed study from drawing its first points again.
    for attempt in count():
        seed = int(
            np.random.SeedSequence([settings.seed, len(trials), attempt]).generate_state(1)[0]
        )
        if attempt == 0 and settings.sampler != "random":
            kind = TPESampler if settings.sampler == "tpe" else GPSampler
            sampler = kind(seed=seed, n_startup_trials=RANDOM_TRIALS)
            yield _ask(sampler, space, _evidence(space, trials, rules))
        else:
            yield _ask(RandomSampler(seed), space, [])


def _ask(sampler: BaseSampler, space: Space, evidence: list[FrozenTrial]) -> dict[str, Any]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(evidence)
        asked = study.ask({name: distribution(own) for name, own in space.searched.items()})
    return from_labels(asked.params, space)


def _evidence(space: Space, trials: Sequence[Trial], rules: Rules) -> list[FrozenTrial]:
    """The trials as the sampler should see them.

    Optuna's TPE would rank a pruned trial above every infeasible one, and its GP would ignore it
    and propose it again. Scores from an earlier checkpoint cannot be mixed in either. So a pruned
    or failed trial counts as no better than the worst complete one.
    """
    means = {trial.number: mean for trial, mean in rules.leaders(trials)}
    if not means:
        return []
    bounded = {number: rules.constraints(mean) for number, mean in means.items()}
    worst_value = math.nextafter(min(map(rules.value, means.values())), -math.inf)
    worst = {key: max(own[key] for own in bounded.values()) for key in bounded[min(bounded)]}
    evidence = []
    for trial in trials:
        if trial.state is State.RUNNING:
            evidence.append(optuna_trial(trial.params, space, state=TrialState.RUNNING))
            continue
        complete = trial.number in means
        value = rules.value(means[trial.number]) if complete else worst_value
        evidence.append(optuna_trial(trial.params, space, value=value))
        for key, over in bounded.get(trial.number, worst).items():
            evidence[-1].set_constraint(key, over if complete else math.nextafter(over, math.inf))
    return evidence
