"""Plain-text tables. Nothing in them is read as markup, and no value is cut short."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Trial
from tightrope.tuning.wording import short

if TYPE_CHECKING:
    from tightrope.tuning.results.result import Result

LEADERS_SHOWN = 5


def aligned(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns padded to their widest cell."""
    lines = [header, *([short(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def leaderboard(trials: Sequence[Trial], rules: Rules) -> str:
    """The best complete trials, or nothing if there is none yet."""
    leaders = rules.leaders(trials)[:LEADERS_SHOWN]
    if not leaders:
        return ""
    return aligned(
        ["trial", "return", "cost", "regret", "feasible", *leaders[0][0].params],
        (
            [
                trial.number,
                *mean.metrics().values(),
                "yes" if rules.feasible(mean) else "no",
                *trial.params.values(),
            ]
            for trial, mean in leaders
        ),
    )


def results_table(result: "Result") -> str:
    """Every row, with the searched parameters, and a reason where a trial failed."""
    names = [
        "phase",
        "trial",
        "state",
        "seed",
        "step",
        "steps_trained",
        "return",
        "cost",
        "cost_regret",
    ]
    searched = list(result.record.space.searched)
    reasons = ["reason"] if any(trial.failure for trial in result.trials) else []
    return aligned(
        [*names, *searched, *reasons],
        (
            [(row["params"] | row)[name] for name in (*names, *searched, *reasons)]
            for row in result.rows()
        ),
    )
