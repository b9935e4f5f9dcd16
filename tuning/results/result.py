"""What a study folder holds, for Python."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tightrope.envs.paths import PathLike, user_path
from tightrope.tuning.errors import NothingFeasibleError
from tightrope.tuning.record.record import Record
from tightrope.tuning.results.evidence import ALWAYS, Evidence
from tightrope.tuning.results.front import front
from tightrope.tuning.results.refusals import require_exportable, why_no_winner
from tightrope.tuning.results.summary import summarise
from tightrope.tuning.search.trials import Trial

if TYPE_CHECKING:
    import pandas as pd

WHERE = ("phase", "trial", "state", "seed", "step", "steps_trained")


@dataclass(frozen=True)
class Best:
    """The winning config, with its means over the seeds of the latest phase that it completed."""

    trial: int
    #: Every parameter, searched or fixed.
    params: dict[str, Any]
    #: Every score, by its name in the results.
    scores: dict[str, Any]
    phase: str
    verdict: str


class Result:
    """A study folder as it is now. Opening one changes nothing, and works while it runs."""

    def __init__(self, folder: PathLike) -> None:
        self.record = Record(folder)
        self.standings = self.record.standings()
        self.trials = self.standings.tried

    @property
    def score_names(self) -> list[str]:
        """The scores that this study has."""
        stored = (
            own.metrics
            for trials in self.standings.trials.values()
            for trial in trials.values()
            for step in trial.scores.values()
            for own in step.values()
        )
        return list(dict.fromkeys(name for metrics in stored for name in metrics) or ALWAYS)

    def rows(self) -> list[dict[str, Any]]:
        """One for each phase, trial, seed and checkpoint. A failed run adds one with no scores."""
        empty = self._empty_row()
        return [
            empty | row
            for phase, trials in self.standings.trials.items()
            for trial in trials.values()
            for row in self._rows(phase, trial)
        ]

    def table(self) -> pd.DataFrame:
        """`rows` as a DataFrame, with `params.NAME` for each searched parameter, and `study`."""
        import pandas as pd

        table = pd.DataFrame(self.rows(), columns=list(self._empty_row()))
        for name in self.record.space.searched:
            table[f"params.{name}"] = [params[name] for params in table["params"]]
        table["study"] = self.record.manifest["name"]
        scores = dict.fromkeys((*ALWAYS, *self.score_names), float)
        return table.astype(scores | {"steps_trained": "Int64"})

    @property
    def best(self) -> Best:
        """The winner. Raises if nothing is feasible."""
        reported = self.evidence(self._winner())[-1]
        trial = reported.trial
        params = trial.params | self.record.space.fixed
        return Best(trial.number, params, reported.means, reported.phase, reported.verdict)

    @property
    def front(self) -> list[int]:
        """The trials on the return–regret front, from the least regret to the most return."""
        return front(self.standings)

    @property
    def subject(self) -> int | None:
        """The config that the study is about: its winner, or its only config, feasible or not."""
        alone = not self.record.space.searched and self.evidence(0)
        return 0 if alone else self.standings.winner

    def evidence(self, trial: int) -> list[Evidence]:
        """Each phase that a config has completed. The last is the one to report."""
        return Evidence.on(self.record, self.standings, trial)

    def summary(self, *, trial: int | None = None) -> dict[str, Any]:
        """What `summary.json` holds, for the winner or for another trial within the cost limit."""
        if trial is not None:
            require_exportable(self.standings, trial)
        return summarise(self.record, self.standings, self._winner() if trial is None else trial)

    def export(self, folder: PathLike, *, trial: int | None = None) -> dict[str, Any]:
        """Write `best.yaml`, `summary.json` and `policy/` into `folder`. Returns the summary."""
        from tightrope.tuning.results.export import export

        summary = self.summary(trial=trial)
        export(self.record, summary, user_path(folder).resolve())
        return summary

    def report(self, out: PathLike | None = None, *, plots: PathLike | None = None) -> Path:
        """Write the report, by default into the study folder, and its plots into `plots`."""
        from tightrope.tuning.report.study_page import write_report

        return write_report(self, out, plots)

    def sync(self, uri: str | None = None, *, experiment: str | None = None) -> str:
        """Send what a tracking server lacks of the study. Returns the study's page there."""
        from tightrope.tuning.tracking.sync import sync

        return sync(self.record, uri, experiment)

    def _winner(self) -> int:
        if (number := self.standings.winner) is None:
            raise NothingFeasibleError(why_no_winner(self.standings, self.record.space))
        return number

    def _empty_row(self) -> dict[str, Any]:
        return dict.fromkeys((*WHERE, *ALWAYS, *self.score_names, "params", "reason"))

    def _rows(self, phase: str, trial: Trial) -> Iterator[dict[str, Any]]:
        shared = {
            "phase": phase,
            "trial": trial.number,
            "state": trial.state.value,
            "params": trial.params | self.record.space.fixed,
            "reason": trial.failure and trial.failure.reason,
        }
        for seed in self.record.phases[phase].seeds:
            for step in sorted(trial.scores):
                if score := trial.scores[step].get(seed):
                    where = {"seed": seed, "step": step, "steps_trained": score.steps_trained}
                    yield shared | where | score.metrics
            if trial.failure and trial.failure.seed == seed:
                yield shared | {"seed": seed, "step": trial.failure.step}
