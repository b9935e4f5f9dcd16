"""What the seeds of one phase say about one config."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from tightrope.algorithms.flow.quality import SCORES
from tightrope.tuning.inference.differences import (
    difference,
    probability_of_improvement,
    unpaired_difference,
)
from tightrope.tuning.inference.intervals import (
    Interval,
    interquartile_mean,
    mean_interval,
    verdict,
)
from tightrope.tuning.record.record import Record
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import Job, Trial

#: Every row and summary has these scores, if only as None.
ALWAYS = ("return", "cost", "cost_regret")


@dataclass(frozen=True)
class Evidence:
    """`trial` has completed `phase`. A `step` left out is the last checkpoint."""

    record: Record
    phase: str
    trial: Trial

    @classmethod
    def on(cls, record: Record, standings: Standings, number: int) -> list[Self]:
        """Each phase that a config has completed. The last is the one to report."""
        return [cls(record, phase, own) for phase, own in standings.complete(number).items()]

    @property
    def rules(self) -> Rules:
        return self.record.phases[self.phase]

    @property
    def shares_a_flow(self) -> bool:
        return "flow_seed" in self.record.space.as_data()

    @cached_property
    def means(self) -> dict[str, Any]:
        """Each score's mean over the seeds."""
        ((_, mean),) = self.rules.leaders([self.trial])
        return mean.metrics

    @property
    def names(self) -> list[str]:
        """The scores that every seed has."""
        return [name for name, value in self.means.items() if value is not None]

    @cached_property
    def cpu_seconds(self) -> float | None:
        """The mean training time of a run, if it is known and one CPU did all the work."""
        runs = (Job(self.phase, self.trial.number, seed) for seed in self.rules.seeds)
        last = self.rules.checkpoints[-1]
        origins = [self.record.details(run, last)[1].origin or {} for run in runs]
        timed = all("cpu_seconds" in own for own in origins)
        if timed and not self.record.space.fixed.get("num_env_runners"):
            return fmean(own["cpu_seconds"] for own in origins)
        return None

    @property
    def costless(self) -> bool:
        """Whether there is no limit, and was no cost at any checkpoint."""
        costs = (cost for step in self.rules.checkpoints for cost in self.values("cost", step))
        return self.rules.cost_limit is None and not (self.rules.plays and any(costs))

    def values(self, name: str, step: int | None = None) -> list[Any]:
        """In the order of the seeds' numbers, so that two configs' values pair up."""
        return self.trial.column(name, step or self.rules.checkpoints[-1], sorted(self.rules.seeds))

    def interval(self, name: str, step: int | None = None) -> Interval | None:
        values = self._independent(name, step)
        return None if None in values else mean_interval(values, name)

    def baselines(self) -> dict[str, Interval]:
        """The return of the task's untrained policies on the same episodes, and the gain on it.

        Their other scores are within that, by name and in the same form.
        """
        found = {}
        for name, scores in self.record.baselines(self.phase).items():
            beside = {score: self._beside(score, theirs) for score, theirs in scores.items()}
            found[name] = beside.pop("return") | beside
        return found

    @property
    def verdict(self) -> str:
        """Only test seeds give one, since all others have had a say in the choice."""
        limit = self.rules.cost_limit
        tested = self.phase == "test" and limit is not None
        return verdict(self.values("cost") if tested else [], limit)

    def as_data(self) -> dict[str, Any]:
        """At the last checkpoint, under the names of `summary.json`."""
        limit, names = self.rules.cost_limit, self.names
        over = 0 if limit is None else sum(cost > limit for cost in self.values("cost"))
        return {
            "verdict": self.verdict,
            "phase": self.phase,
            "seeds": list(self.rules.seeds),
            "seeds_over_limit": over,
            "metrics": list(self.rules.metrics),
            **dict.fromkeys(ALWAYS),
            **{name: self.interval(name) for name in names},
            "return_iqm": interquartile_mean(self.values("return")) if "return" in names else None,
        }

    def against(
        self, other: Self, step: int | None = None, objective: str | None = None
    ) -> dict[str, Interval | None]:
        """This config's scores minus those of one that has the same seeds."""
        objective, found = objective or self.rules.objective, {}
        for name in (name for name in self.names if name in other.names):
            ours, theirs = self._independent(name, step), other._independent(name, step)
            found[name] = None if None in ours + theirs else difference(ours, theirs, name)
        pair = self.values(objective, step), other.values(objective, step)
        return found | {"probability_of_improvement": probability_of_improvement(*pair)}

    def drop_to(self, later: Self) -> dict[str, Interval]:
        """Each mean here, less the same on another phase's seeds."""
        names = (name for name in self.names if name in later.names)
        return {n: unpaired_difference(self._independent(n), later._independent(n)) for n in names}

    def _beside(self, name: str, theirs: list[float]) -> Interval:
        ours = self.trial.column(name, self.rules.checkpoints[-1], self.rules.seeds)
        return mean_interval(theirs, name) | {"gain": difference(ours, theirs, name)}

    def _independent(self, name: str, step: int | None = None) -> list[Any]:
        """Seeds that share one flow give one measurement of it."""
        shared = name in SCORES and self.shares_a_flow
        return self.values(name, step)[: 1 if shared else None]
