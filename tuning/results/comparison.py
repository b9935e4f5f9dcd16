"""Studies and fixed configs side by side, under equal conditions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tightrope.envs.paths import PathLike
from tightrope.tuning.errors import InputError
from tightrope.tuning.record.conditions import differences
from tightrope.tuning.results import statements
from tightrope.tuning.results.evidence import Evidence
from tightrope.tuning.results.result import Result
from tightrope.tuning.results.summary import summarise
from tightrope.tuning.results.tables import Table, scores_table
from tightrope.tuning.wording import counted, with_interval

if TYPE_CHECKING:
    import pandas as pd

MAX_FOLDERS = 20


@dataclass(frozen=True)
class Comparison:
    """Each folder under its label. `reported` leaves out those that have no config to show."""

    results: dict[str, Result]
    reported: dict[str, Evidence]

    @property
    def objective(self) -> str:
        """The one that they share, or else the return."""
        first, *others = (result.record.rules for result in self.results.values())
        shared = all(own.objective == first.objective for own in others)
        return first.objective if shared or not first.plays else "return"

    @property
    def seeds(self) -> str:
        """Such as `10 test seeds`. There must be a config to report."""
        own = min(self.reported.values(), key=lambda own: own.phase == "train")
        return counted(len(own.rules.seeds), f"{own.phase} seed")

    def table(self) -> pd.DataFrame:
        """A row for each study, checkpoint and score, with `mean`, `low` and `high`."""
        return _frame(
            ["study", "trial", "phase", "step", "score"],
            (
                ((label, own.trial.number, own.phase, step, name), own.interval(name, step))
                for label, own in self.reported.items()
                for step in own.rules.checkpoints
                for name in own.names
            ),
        )

    def differences(self) -> pd.DataFrame:
        """The same for each pair: `study` minus `minus`, and the probability of improvement."""
        return _frame(
            ["study", "minus", "step", "score"],
            (
                ((later, earlier, step, name), interval)
                for (later, earlier), by_step in self.gaps.items()
                for step, gaps in by_step.items()
                for name, interval in gaps.items()
            ),
        )

    def report(self, out: PathLike = "comparison.html", *, plots: PathLike | None = None) -> Path:
        """Write the comparison as one HTML page, and its plots into `plots`."""
        from tightrope.tuning.report.comparison_page import write_comparison

        return write_comparison(self, out, plots)

    @cached_property
    def gaps(self) -> dict[tuple[str, str], dict[int, dict[str, Any]]]:
        """Each config minus each that is listed before it, by checkpoint and score."""
        return {
            (later, earlier): {
                step: ours.against(theirs, step, self.objective) for step in ours.rules.checkpoints
            }
            for (earlier, theirs), (later, ours) in combinations(self.reported.items(), 2)
        }

    @cached_property
    def scores_table(self) -> Table:
        rows = {label: own.as_data() for label, own in self.reported.items()}
        scored = scores_table("study", rows, self.objective)
        for row in scored.rows:
            own = rows[row[0]]
            judged = own["phase"] == "test" or own["verdict"] == "unconstrained"
            row.append(self.reported[row[0]].cpu_seconds)
            row.append(own["verdict"] if judged else f"none on {own['phase']} seeds")
        return Table([*scored.header, "cpu_seconds", "verdict"], scored.rows)

    def gaps_table(self, step: int) -> Table:
        gaps = {f"{ours} − {theirs}": own[step] for (ours, theirs), own in self.gaps.items()}
        wanted = (*self.scores_table.header, "probability_of_improvement")
        names = [name for name in wanted if any(own.get(name) for own in gaps.values())]
        rows = [[pair, *(with_interval(own.get(n)) for n in names)] for pair, own in gaps.items()]
        return Table(["difference", *names], rows)

    def baselines_table(self) -> Table | None:
        """The task's untrained policies on the same episodes, and each config's gain on them."""
        groups: dict[str, dict[str, dict[str, Any]]] = {}
        for label, own in self.reported.items():
            for name, found in own.baselines().items():
                scores = {"return": found} | statements.beyond_return(found)
                group = groups.setdefault(name, {name: {}})
                group[name] |= scores
                group[f"{label} − {name}"] = {key: own["gain"] for key, own in scores.items()}
        rows = [row for group in groups.values() for row in group.items()]
        names = list(dict.fromkeys(name for _, own in rows for name in own))
        cells = [[label, *(with_interval(own.get(n)) for n in names)] for label, own in rows]
        return Table(["baseline", *names], cells) if rows else None

    def cautions(self) -> list[str]:
        """What a reader must know before quoting the numbers."""
        found = []
        for label, result in self.results.items():
            if (own := self.reported.get(label)) is None:
                found.append(f"{label} is left out: {_why_left_out(result)}.")
                continue
            summary = summarise(result.record, result.standings, own.trial.number)
            found += (f"{label}: {caution}" for caution in statements.cautions(summary))
            if own.phase == "train" and own.rules.bounds:
                found.append(f"{label}: For a verdict, give this config to `tightrope run`.")
        if len(self.reported) > 2:
            found.append("The intervals are not widened for the number of pairs: 1 in 20 misses.")
        return found


def compare(folders: Iterable[PathLike]) -> Comparison:
    """Set finished studies or `train` folders side by side. Raises if their conditions differ."""
    given = list(folders)
    if not 2 <= len(given) <= MAX_FOLDERS:
        raise InputError(f"compare takes 2 to {MAX_FOLDERS} folders, not {len(given)}")
    results = [Result(folder) for folder in given]
    for index, result in enumerate(results):
        for earlier in results[:index]:
            _require_comparable(earlier, result)
    for result in results:
        if not result.standings.finished(result.record.manifest["trials"]):
            raise InputError(f"{result.record.folder.path} is not finished. Run it again first")
    labelled = dict(zip(_labels(results), results, strict=True))
    reported = {label: own for label, result in labelled.items() if (own := _reported(result))}
    return Comparison(labelled, reported)


def _require_comparable(first: Result, second: Result) -> None:
    paths = first.record.folder.path, second.record.folder.path
    if paths[0] == paths[1]:
        raise InputError(f"{paths[0]} is given twice")
    searches = first.record.phase == second.record.phase == "tune"
    left, right = (_conditions(own, searches=searches) for own in (first, second))
    metrics = [own.record.manifest["method"].get("metrics", {}) for own in (first, second)]
    for conditions, own in zip((left, right), metrics, strict=True):
        conditions["metrics"] = {name: own[name] for name in metrics[0] if name in metrics[1]}
    for field, ours, theirs in differences(left, right):
        values = "differs between {} and {}".format(*paths)
        if not field.endswith(" code"):
            values = f"is {ours} in {paths[0]} and {theirs} in {paths[1]}"
        raise InputError(f"compare needs equal conditions, but {field} {values}")


def _conditions(result: Result, *, searches: bool) -> dict[str, Any]:
    """A fixed config has no seeds but those that it is reported on."""
    record = result.record
    reported = sorted(list(record.phases.values())[-1].seeds)
    conditions = record.manifest["conditions"] | {"the seeds reported on": reported}
    plays = record.rules.plays
    unit = {"the unit of checkpoints": "environment steps" if plays else "gradient steps"}
    return unit | conditions | ({} if searches else {"seeds": reported})


def _reported(result: Result) -> Evidence | None:
    phases = [] if result.subject is None else result.evidence(result.subject)
    return phases[-1] if phases and phases[-1].phase == list(result.record.phases)[-1] else None


def _why_left_out(result: Result) -> str:
    if result.subject is not None and (failed := result.standings.failure(result.subject)):
        return f"its training failed on {failed[0]} seed {failed[1].seed} ({failed[1].reason})"
    return "it has no feasible config"


def _labels(results: list[Result]) -> list[str]:
    """The studies' names, or else as much of their paths as tells them apart."""
    paths = [result.record.folder.path for result in results]
    names = [result.record.manifest["name"] for result in results]
    options = (names, [path.name for path in paths], [str(path) for path in paths])
    return next(labels for labels in options if len(set(labels)) == len(labels))


def _frame(keys: list[str], rows: Iterable[tuple[tuple[Any, ...], Any]]) -> pd.DataFrame:
    import pandas as pd

    ends = ["mean", "low", "high"]
    known = [[*key, *map(interval.get, ends)] for key, interval in rows if interval]
    return pd.DataFrame(known, columns=keys + ends).astype(dict.fromkeys(ends, float))
