"""Which config to try next, and which to train on. Both depend only on the trials so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState
from scipy.spatial.distance import cdist

from tightrope.tuning.search.forecast import Forecast, features
from tightrope.tuning.search.proposals import ask, draw, grid, optuna_trial
from tightrope.tuning.search.pruning import Rung
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Trial
from tightrope.tuning.study_file.schema import SearchSettings
from tightrope.tuning.study_file.space import Space

#: Configs are drawn at random until this many trials have a score.
RANDOM_TRIALS = 4
#: `gp` takes the most promising of so many drawn configs, with this much optimism.
CANDIDATES, OPTIMISM = 300, 0.5
#: It keeps this far, for each feature and at most, from configs that are recent or have no score.
#: Near-copies in one cohort would teach nothing new, and fail together.
APART, MOST_APART, RECENT = 0.05, 0.25, 8


@dataclass(frozen=True)
class Searcher:
    """`rungs` is empty if nothing is pruned."""

    space: Space
    settings: SearchSettings
    rules: Rules
    trials: int
    rungs: Sequence[Rung]
    #: Each number of trials that the study has been given, in rising order.
    sizes: Sequence[int] = ()

    def propose(self, trials: Sequence[Trial]) -> dict[str, Any]:
        """A config that no trial has had. The space must still hold one."""
        tried = [trial.params for trial in trials]
        return next(own for own in self._candidates(trials) if own not in tried)

    def rank(self, contenders: list[Trial], trials: Sequence[Trial]) -> list[Trial]:
        """The most promising first."""
        forecast = self._forecast(trials)
        promise = forecast.promise(features(self.space, [own.params for own in contenders]))
        return [contenders[index] for index in np.argsort(-promise, kind="stable")]

    @cached_property
    def _stages(self) -> Sequence[Rung]:
        """The first seed is the one that the trials share, unless nothing is pruned."""
        shared = self.rungs[-1].seeds if self.rungs else len(self.rules.seeds)
        return sorted({*self.rungs, Rung(shared, self.rules.checkpoints[-1])})

    def _scored(self, trial: Trial) -> bool:
        return self._stages[0].passed(trial, self.rules)

    def _forecast(self, trials: Sequence[Trial]) -> Forecast:
        return Forecast(self.space, self.rules, self._stages, trials)

    def _candidates(self, trials: Sequence[Trial]) -> Iterator[dict[str, Any]]:
        kind = self.settings.sampler
        if kind == "grid":
            yield from grid(self.space, self.settings.seed, len(trials))
        # A seed for each proposal keeps a resumed study from drawing its first points again.
        for attempt in count():
            entropy = [self.settings.seed, len(trials), attempt]
            seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
            if attempt or kind == "random" or sum(map(self._scored, trials)) < RANDOM_TRIALS:
                yield ask(RandomSampler(seed), self.space, [])
            elif kind == "tpe":
                sampler = TPESampler(seed=seed, n_startup_trials=0)
                yield ask(sampler, self.space, self._evidence(trials))
            else:
                yield from self._by_promise(trials, seed)

    def _by_promise(self, trials: Sequence[Trial], seed: int) -> Iterator[dict[str, Any]]:
        forecast, drawn = (
            self._forecast(trials),
            draw(self.space, seed, CANDIDATES),
        )
        places = features(self.space, drawn)
        worth = forecast.promise(places, optimism=OPTIMISM)
        unknown = [trial for trial in trials[:-RECENT] if not self._scored(trial)]
        avoided = features(self.space, [trial.params for trial in (*unknown, *trials[-RECENT:])])
        nearest = cdist(places, avoided).min(axis=1) / min(APART * places.shape[1], MOST_APART)
        worth += np.log1p(1e-9 - np.exp(-(nearest**2)))
        return (drawn[index] for index in np.argsort(-worth))

    def _evidence(self, trials: Sequence[Trial]) -> list[FrozenTrial]:
        """Each trial under its promise, which pruned and complete ones have on one scale."""
        forecast = self._forecast(trials)
        configs = [trial.params for trial in forecast.trials]
        promise = forecast.promise(features(self.space, configs)).tolist()
        evidence = [
            optuna_trial(params, self.space, value=value)
            for params, value in zip(configs, promise, strict=True)
        ]
        for trial in trials:
            if trial.failure:
                evidence.append(optuna_trial(trial.params, self.space, value=min(promise) - 1))
            elif not self._scored(trial):
                evidence.append(optuna_trial(trial.params, self.space, state=TrialState.RUNNING))
        return evidence
