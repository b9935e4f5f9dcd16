"""Plain-text tables. Nothing in them is read as markup, and no value is cut short."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tightrope.tuning.results.tables import leaders_table
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import Score
from tightrope.tuning.wording import short

if TYPE_CHECKING:
    from tightrope.tuning.results.result import Result

LEADERS_SHOWN = 5
#: A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def aligned(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns padded to their widest cell."""
    lines = [header, *([short(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines
    )


def headline(score: Score, rules: Rules) -> dict[str, float]:
    """The scores that fit on a line."""
    second = "cost" if "cost" in score.metrics else "flow_accuracy"
    return {name: score.metrics[name] for name in (rules.objective, second, *rules.bounds)}


def leaderboard(standings: Standings) -> str:
    """The search's best complete trials, or nothing if there is none yet."""
    rules = standings.rules[standings.first]
    leaders = rules.leaders(standings.tried)[:LEADERS_SHOWN]
    return aligned(*leaders_table(leaders, rules, standings)) if leaders else ""


def results_csv(result: Result) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    table = result.table()
    table["params"] = table["params"].map(json.dumps)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_inert)
    return table.to_csv(index=False)


def results_table(result: Result) -> str:
    """Every row, with the searched parameters, and a reason where a trial failed."""
    rows = result.rows()
    names = ["phase", "trial", "state", "seed", "step", "steps_trained", *result.score_names]
    names += result.record.space.searched
    names += ["reason"] if any(row["reason"] for row in rows) else []
    return aligned(names, ([(row["params"] | row)[name] for name in names] for row in rows))


def _inert(cell: Any) -> Any:
    runs = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{cell}" if runs else cell
