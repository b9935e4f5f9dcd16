"""What a study folder holds, for Python."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from tightrope.tuning.errors import NothingFeasibleError
from tightrope.tuning.record.record import Record
from tightrope.tuning.search.trials import Score, State, Trial
from tightrope.tuning.wording import assignments, short

if TYPE_CHECKING:
    import pandas as pd

WHERE = ("phase", "trial", "state", "seed", "step", "steps_trained")
#: Every row has these scores, if only as None.
ALWAYS = ("return", "cost", "cost_regret")


@dataclass(frozen=True)
class Best:
    """The winning config, with its means over the seeds that chose it."""

    trial: int
    #: Every parameter, searched or fixed.
    params: dict[str, Any]
    #: Every score, by its name in the results.
    scores: dict[str, Any]

    @property
    def mean_return(self) -> float | None:
        return self.scores.get("return")

    @property
    def cost(self) -> float | None:
        return self.scores.get("cost")

    @property
    def cost_regret(self) -> float | None:
        return self.scores.get("cost_regret")


class Result:
    """A study folder as it is now. Opening one changes nothing, and works while it runs."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.record = Record(folder)
        self.trials = self.record.trials()

    @property
    def score_names(self) -> list[str]:
        """The scores that this study has."""
        stored = (
            own for trial in self.trials for step in trial.scores.values() for own in step.values()
        )
        return next((list(score.metrics) for score in stored), list(ALWAYS))

    @property
    def baselines(self) -> dict[str, float]:
        """The mean return of the task's untrained policies, on the episodes that trials play."""
        return {name: fmean(own) for name, own in self.record.manifest["baselines"].items()}

    def rows(self) -> list[dict[str, Any]]:
        """One for each trial, seed and checkpoint. A failed run adds one that has no scores."""
        empty = self._empty_row()
        return [empty | row for trial in self.trials for row in self._rows(trial)]

    def table(self) -> "pd.DataFrame":
        """`rows` as a DataFrame, with a `params.NAME` column for each searched parameter."""
        import pandas as pd

        table = pd.DataFrame(self.rows(), columns=list(self._empty_row()))
        for name in self.record.space.searched:
            table[f"params.{name}"] = [params[name] for params in table["params"]]
        scores = dict.fromkeys((*ALWAYS, *self.score_names), float)
        return table.astype(scores | {"steps_trained": "Int64"})

    @property
    def best(self) -> Best:
        """The feasible complete trial with the best objective. Raises if there is none."""
        rules = self.record.rules
        leaders = rules.leaders(self.trials)
        if not leaders or not rules.feasible(leaders[0][1]):
            raise NothingFeasibleError(self._why_nothing(leaders))
        trial, mean = leaders[0]
        return Best(trial.number, self._params(trial), mean.metrics)

    def export(self, folder: str | os.PathLike[str]) -> dict[str, Any]:
        """Write `best.yaml`, `summary.json` and `policy/` into `folder`. Returns the summary."""
        from tightrope.tuning.results.export import export

        winner = self.trials[self.best.trial]
        return export(self.record, self.trials, winner, Path(folder).expanduser().resolve())

    def _empty_row(self) -> dict[str, Any]:
        return dict.fromkeys((*WHERE, *ALWAYS, *self.score_names, "params", "reason"))

    def _params(self, trial: Trial) -> dict[str, Any]:
        return trial.params | self.record.space.fixed

    def _rows(self, trial: Trial) -> Iterator[dict[str, Any]]:
        shared = {
            "phase": self.record.phase,
            "trial": trial.number,
            "state": trial.state.value,
            "params": self._params(trial),
            "reason": trial.failure and trial.failure.reason,
        }
        for seed in self.record.rules.seeds:
            for step in sorted(trial.scores):
                if score := trial.scores[step].get(seed):
                    where = {"seed": seed, "step": step, "steps_trained": score.steps_trained}
                    yield shared | where | score.metrics
            if trial.failure and trial.failure.seed == seed:
                yield shared | {"seed": seed, "step": trial.failure.step}

    def _why_nothing(self, leaders: list[tuple[Trial, Score]]) -> str:
        if not leaders:
            failure = next((trial.failure for trial in self.trials if trial.failure), None)
            if failure and all(trial.state is not State.RUNNING for trial in self.trials):
                return f"no trial is complete. The first to fail raised {failure.reason}"
            return "no trial is complete yet. Run the study again to finish it"
        trial, mean = leaders[0]
        rules = self.record.rules
        config = assignments(trial.params)
        if rules.constraints(mean)["cost"] > 0:
            missed = (
                f"a mean cost of {mean.metrics['cost']:.4g} against a limit of {rules.cost_limit:g}"
            )
            loosen = "cost_limit"
        else:
            regret = short(mean.metrics["cost_regret"])
            missed = f"a cost_regret of {regret} against {rules.max_cost_regret:g}"
            loosen = "objective.max_cost_regret"
        push = _advice(self._params(trial))
        return (
            f"no config is feasible. The closest is trial {trial.number}"
            f"{f' ({config})' if config else ''}, with {missed}.\n"
            f"Raise trials and run again to search further. Or, in a new study, try {push}, a "
            f"later last checkpoint, or a higher {loosen}"
        )


def _advice(params: dict[str, Any]) -> str:
    """It goes by the parameters, since the algorithm may be a user's that is not at hand."""
    if "kp" in params:
        controlled = params["fixed_lambda"] is None
        return "a lower set_point or higher kp and ki" if controlled else "a higher fixed_lambda"
    if "flow_steps" in params:
        return "a gauge flow or more flow_couplings and flow_steps"
    return "flowpg_ddpg against violations or pid_lagrangian_ppo against any cost"
