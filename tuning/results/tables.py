"""The tables that both the command line and the report show, as rows of text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tightrope.tuning.results.statements import Summary, headline_scores, seeds_of, standing
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import Score, Trial
from tightrope.tuning.wording import with_interval

#: What a leaderboard shows of a policy's scores. `results` has them all.
POLICY_COLUMNS = ("cost", "cost_regret", "train_violations", "saturation", "flow_accuracy")


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Any]]


def shown_scores(mean: Score, rules: Rules) -> dict[str, Any]:
    names = ("return", *rules.metrics, *POLICY_COLUMNS) if rules.plays else mean.metrics
    hidden = ("cost_regret",) if rules.cost_limit is None else ()
    return {name: mean.metrics[name] for name in names if name in mean.metrics.keys() - hidden}


def leaders_table(
    leaders: Sequence[tuple[Trial, Score]], rules: Rules, standings: Standings
) -> Table:
    """There must be at least one."""
    rows = []
    for trial, mean in leaders:
        row = {"trial": trial.number} | shown_scores(mean, rules)
        if rules.cost_limit is not None:
            refuted = ", but not on the confirm seeds" * standings.refuted(trial.number)
            row["feasible"] = f"yes{refuted}" if rules.feasible(mean) else "no"
        rows.append(row | trial.params)
    return Table(list(rows[0]), [list(row.values()) for row in rows])


def scores_table(title: str, rows: Mapping[str, Summary], objective: str) -> Table:
    """A row of means with their intervals for each label."""
    names = list(dict.fromkeys(n for own in rows.values() for n in headline_scores(own, objective)))
    names.sort(key=lambda name: not name.startswith("return"))
    limited = any(own["verdict"] != "unconstrained" for own in rows.values())
    table = Table([title, *names, *["seeds over the limit"] * limited], [])
    for label, own in rows.items():
        over = [f"{own['seeds_over_limit']} of {len(own['seeds'])}"] * limited
        table.rows.append([label, *(with_interval(own.get(name)) for name in names), *over])
    return table


def phases_table(summary: Summary) -> Table:
    """One config on each phase's seeds, and the defaults beside it."""
    rows = {seeds_of(own): own for own in summary["phases"].values()}
    if (defaults := summary["defaults"]) and not defaults["failure"]:
        verdict = "" if defaults["verdict"] == "unconstrained" else f" ({defaults['verdict']})"
        rows[f"defaults, {seeds_of(defaults)}{verdict}"] = defaults
    return scores_table(f"trial {summary['trial']} on", rows, summary["objective"])


def finalists_table(finalists: list[Summary], objective: str) -> Table:
    complete = {f"trial {own['trial']}": own for own in finalists if own["state"] == "complete"}
    scored = scores_table("finalist", complete, objective)
    cells, blank = {row[0]: row[1:] for row in scored.rows}, ["–"] * (len(scored.header) - 1)
    labelled = ((f"trial {own['trial']}", standing(own)) for own in finalists)
    return Table([*scored.header, ""], [[k, *cells.get(k, blank), how] for k, how in labelled])
