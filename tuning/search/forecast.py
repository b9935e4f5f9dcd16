"""What the trials so far say about how any config will end, on seeds that it has not had.

One run's score is mostly luck. So it is pooled with the scores of similar configs, and early
scores are read in the light of how other configs' scores went on from there.
"""

import math
from collections.abc import Sequence
from statistics import median_low
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr

from tightrope.tuning.inference.regression import Floats, Seen, predict
from tightrope.tuning.search.pruning import Rung
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Score, Trial
from tightrope.tuning.study_file.space import Choices, Range, Space

#: The weight of a run's recent training episodes beside its evaluation, where it has both.
TRAINING_WEIGHT = 0.8
#: The share of the trials that count as leaders, and the least spread that they are given, beside
#: that of all trials. Without it a sliver of return would outweigh any risk.
LEADERS, LEADERS_SPREAD = 0.33, 0.6
#: The least spread of a later stage's objectives, beside that of the first.
NARROWEST = 0.4
#: Early costs count as high if their median is over this share of the limit.
HIGH_EARLY = 0.8
#: Early costs are climbing if evaluations cost this many times as much as recent training.
CLIMBING = 2
#: How far a failure reaches, along each feature.
NEARBY = 0.12
#: A config must train on several seeds, and any one of them fails it.
SEEDS_TO_SURVIVE = 3
#: Only so many trials are modelled, which keeps a long search from slowing down.
MAX_TRIALS = 96
#: The variance of a stage's offset. Objectives are centred at each stage, so theirs is unknown.
OBJECTIVE_DRIFT, COST_DRIFT = 3.0, 0.5


class Forecast:
    """`stages` are the one or two rungs whose scores are used, earliest first."""

    def __init__(
        self, space: Space, rules: Rules, stages: Sequence[Rung], trials: Sequence[Trial]
    ) -> None:
        self._space, self._rules = space, rules
        scored = [own for own in trials if stages[0].passed(own, rules)]
        #: Half are the latest, and half those that came furthest before them.
        earlier = sorted(scored[: -MAX_TRIALS // 2], key=lambda trial: trial.steps_trained)
        self.trials = earlier[-MAX_TRIALS // 2 :] + scored[-MAX_TRIALS // 2 :]
        self._failed = [trial for trial in trials if trial.failure][-MAX_TRIALS:]
        self._features = features(space, [trial.params for trial in self.trials])
        self._means = {own: [own.mean(trial, rules) for trial in self.trials] for own in stages}

    def promise(self, configs: Floats, *, optimism: float = 0.0) -> Floats:
        """The log of the chance that a config trains, meets every bound and beats a leader.

        `optimism` adds that many standard deviations to the objective, to favour the unknown.
        """
        count, everyone = len(configs), np.vstack([configs, self._features])
        within = (self._within(name, everyone) for name in self._rules.bounds)
        usable = sum(within, self._trains(everyone))
        mean, spread, _ = predict(self._objective(), everyone, drift=OBJECTIVE_DRIFT)
        tried = mean[count:]

        def beats(rivals: Floats) -> Floats:
            lead = mean + optimism * spread - rivals.mean()
            return usable + log_ndtr(lead / max(rivals.std(), LEADERS_SPREAD * tried.std(), 1e-9))

        leaders = np.argsort(-beats(tried)[count:])[: max(4, round(LEADERS * len(tried)))]
        return beats(tried[leaders])[:count]

    def _trains(self, configs: Floats) -> Floats:
        """The log of the chance not to fail, by the share of nearby trials that did not.

        Only a trial that has passed the checkpoint of the failures speaks against them.
        """
        if not self._failed:
            return np.zeros(len(configs))
        step = median_low(trial.failure.step for trial in self._failed if trial.failure)
        passed = [trial for trial in self.trials if step in trial.scores]
        places = features(self._space, [trial.params for trial in self._failed + passed])
        near = np.exp(-cdist(configs, places, "sqeuclidean") / (NEARBY**2 * configs.shape[1]))
        # A little weight goes to success everywhere, so that one failure rules nothing out.
        share = (near[:, len(self._failed) :].sum(axis=1) + 0.1) / (near.sum(axis=1) + 0.1)
        return SEEDS_TO_SURVIVE * np.log(share)

    def _within(self, name: str, configs: Floats) -> Floats:
        """The log of the chance to meet a bound. Costs are skewed, so they are compressed."""
        seen, bound = self._seen(name), self._rules.bounds[name]
        if name == "cost" and _still_being_pulled_down(seen, bound) and not self._climbing():
            seen = Seen(*(column[seen.stages == 0] for column in seen))
        if not seen.values.size:
            return np.zeros(len(configs))
        unit = bound or np.abs(seen.values).mean() or 1
        seen = seen._replace(values=np.arcsinh(seen.values / unit))
        mean, spread, luck = predict(seen, configs, drift=COST_DRIFT)
        limit, half = np.arcsinh([bound / unit, bound / unit / 2])
        # New seeds must be able to show that a bound is met, so there has to be room: one run's
        # luck, and one standard deviation of the forecast. No cost can leave more than the bound.
        room = np.minimum(luck + spread, limit - half)
        return log_ndtr((limit - room - mean.clip(min(0, seen.values.min()))) / spread)

    def _climbing(self) -> bool:
        """Whether costs at the first stage are running away from the controllers."""
        early = [mean.metrics for mean in next(iter(self._means.values())) if mean]
        known = [own for own in early if own.get("recent_cost") is not None]
        now, recent = (sum(own[name] for own in known) for name in ("cost", "recent_cost"))
        return now > CLIMBING * recent

    def _objective(self) -> Seen:
        """Standardised at each stage, since its scale changes with training."""
        seen = self._seen(self._rules.objective)
        first = seen.stages == seen.stages[0]
        values = np.where(first, 0.0, seen.values)
        values[first] = _standardised(seen.values[first])
        if not first.all():
            # Those that went on are more alike than all the trials were.
            went_on = cdist(seen.configs[first], seen.configs[~first]).min(axis=1) == 0
            alike = np.clip(values[first][went_on].std(), NARROWEST, 1)
            values[~first] = alike * _standardised(seen.values[~first])
        return seen._replace(values=values)

    def _seen(self, name: str) -> Seen:
        parts = []
        for stage, means in self._means.items():
            known = [i for i, mean in enumerate(means) if mean and mean.metrics[name] is not None]
            values = _steadied([mean for i in known if (mean := means[i])], name)
            to_come = math.log2(self._rules.checkpoints[-1] / stage.step)
            parts.append((self._features[known], np.full(len(known), to_come), values))
        return Seen(*map(np.concatenate, zip(*parts, strict=True)))


def features(space: Space, configs: Sequence[dict[str, Any]]) -> Floats:
    """A row of numbers in [0, 1] for each config."""
    columns = space.searched.items()
    return np.hstack([_columns(own, [one[name] for one in configs]) for name, own in columns])


def _still_being_pulled_down(seen: Seen, limit: float) -> bool:
    """Whether early costs are no guide: most are high, and those that went on did not stay so."""
    early, late = seen.values[seen.stages > 0], seen.values[seen.stages == 0]
    high = early.size and np.median(early) > HIGH_EARLY * limit
    return bool(high and not (late.size and np.median(late) > limit))


def _steadied(means: list[Score], name: str) -> Floats:
    """A checkpoint catches a controller anywhere in its swing. Recent training evens that out."""
    values = np.array([mean.metrics[name] for mean in means])
    recent = [mean.metrics.get(f"recent_{name}") for mean in means]
    return values if None in recent else values + TRAINING_WEIGHT * (np.array(recent) - values)


def _standardised(values: Floats) -> Floats:
    """A run that collapsed must not flatten the differences between the others."""
    centred = values - np.median(values)
    return np.maximum(centred / (1.25 * np.abs(centred).mean() or 1), -2)


def _columns(dimension: Range | Choices, values: list[Any]) -> Floats:
    """Numbers by their place between the ends. Other choices get a column each."""
    if isinstance(dimension, Range):
        points = (np.log if dimension.log else np.asarray)([*dimension.extremes, *values])
        return ((points[2:] - points[0]) / (points[1] - points[0] or 1))[:, None]
    choices = dimension.choices
    if all(isinstance(choice, int | float) for choice in choices):
        return np.searchsorted(sorted(choices), values)[:, None] / max(1, len(choices) - 1)
    return np.eye(len(choices))[[choices.index(value) for value in values]]
