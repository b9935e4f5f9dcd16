"""Plain-text tables. Nothing in them is read as markup, and no value is cut short."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Score, Trial
from tightrope.tuning.wording import short

if TYPE_CHECKING:
    from tightrope.tuning.results.result import Result

LEADERS_SHOWN = 5
#: What the leaderboard shows of a policy's scores. `results` has them all.
POLICY_COLUMNS = ("trial", "return", "cost", "cost_regret", "train_violations", "flow_accuracy")


def aligned(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns padded to their widest cell."""
    lines = [header, *([short(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def headline(score: Score, rules: Rules) -> dict[str, float]:
    """The two scores that fit on a line."""
    second = "cost" if "cost" in score.metrics else "flow_accuracy"
    return {name: score.metrics[name] for name in (rules.objective, second)}


def leaderboard(trials: Sequence[Trial], rules: Rules) -> str:
    """The best complete trials, or nothing if there is none yet."""
    leaders = rules.leaders(trials)[:LEADERS_SHOWN]
    if not leaders:
        return ""
    rows = []
    for trial, mean in leaders:
        row = {"trial": trial.number} | mean.metrics
        if "cost" in row:
            row = {name: row[name] for name in POLICY_COLUMNS if name in row}
        if rules.cost_limit is None:
            row.pop("cost_regret", None)
        else:
            row["feasible"] = "yes" if rules.feasible(mean) else "no"
        rows.append(row | trial.params)
    return aligned(list(rows[0]), (list(row.values()) for row in rows))


def results_table(result: "Result") -> str:
    """Every row, with the searched parameters, and a reason where a trial failed."""
    names = ["phase", "trial", "state", "seed", "step", "steps_trained", *result.score_names]
    names += result.record.space.searched
    names += ["reason"] if any(trial.failure for trial in result.trials) else []
    return aligned(
        names, ([(row["params"] | row)[name] for name in names] for row in result.rows())
    )
