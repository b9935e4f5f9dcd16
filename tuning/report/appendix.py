"""What a paper must state for its numbers to be repeated."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from tightrope.tuning.record.record import Record
from tightrope.tuning.report.page import Section
from tightrope.tuning.results.result import Result
from tightrope.tuning.results.tables import Table, shown_scores
from tightrope.tuning.search.trials import State, Trial
from tightrope.tuning.wording import assignments

ROLES = {
    "tune": "Tune seeds guided the search.",
    "confirm": "Confirm seeds chose among its finalists.",
    "test": "Test seeds only report.",
}
METHOD = (
    "A score is the mean over whole evaluation episodes of the latest policy trained on at most "
    "the checkpoint's steps. An interval on a mean is Student's, stretched towards the longer tail "
    "by a Cornish–Fisher term; for a cost the skewness is taken as at least twice the coefficient "
    "of variation. Differences are paired by seed. return_iqm is the interquartile mean, with "
    "Tukey and McLaughlin's interval, and the probability of improvement has Newcombe's."
)


def conditions_table(record: Record, **more: Any) -> Table:
    """What must be equal for scores to be compared, after `more`."""
    stored = record.manifest["conditions"]
    seeds = "; ".join(f"{phase} {spans(own.seeds)}" for phase, own in record.phases.items())
    shown: dict[str, Any] = {
        "cost_limit": "none" if stored["cost_limit"] is None else f"{stored['cost_limit']:g}",
        "checkpoints": "; ".join(f"{step:,}" for step in stored["checkpoints"]),
        "seeds": seeds,
    }
    shown["metrics"] = record.manifest["method"].get("metrics")
    if limits := record.manifest.get("action_constraint"):
        shown["constraint"] = {"type": limits["type"], **limits["arguments"]}
    if not record.rules.plays:
        shown |= dict.fromkeys(("cost_limit", "eval_episodes", "max_episode_steps"))
    rows = {"env": None} | more | stored | shown | more
    return Table(["", ""], [[k, exact(v)] for k, v in rows.items() if v not in (None, {})])


def all_trials(result: Result) -> Section:
    rules, winner, rows = result.record.rules, result.standings.winner, []
    for trial in result.trials:
        seeds = trial.seeds_used(rules.seeds)
        row = {
            "trial": trial.number,
            "state": "winner" if trial.number == winner else _state(result, trial),
        }
        if not trial.failure and (means := trial.means(seeds)):
            step, mean = means.popitem()
            row |= {"seeds": len(seeds), "step": f"{step:,}"} | shown_scores(mean, rules)
        rows.append(row)
    names = list(dict.fromkeys(name for row in rows for name in row))
    table = Table(
        [*names, *result.record.space.searched],
        [
            [*map(row.get, names), *own.params.values()]
            for row, own in zip(rows, result.trials, strict=True)
        ],
    )
    about = "Means as far as each trial came. Only rows with the same seeds and step compare."
    return Section("All trials", [about, table] if len(rows) > 1 else [], lists_trials=True)


def appendix(result: Result) -> Section:
    record, standings = result.record, result.standings
    budget = Table(["phase", "configs", "runs", "steps trained"], [])
    for phase, trials in standings.trials.items():
        runs = sum(len(own.scores[min(own.scores)]) for own in trials.values() if own.scores)
        budget.rows.append([phase, len(trials), runs, f"{standings.steps_trained[phase]:,}"])
    budget.rows.append(["all", "", "", f"{sum(standings.steps_trained.values()):,}"])
    winner = None if standings.winner is None else result.trials[standings.winner]
    searched = Table(
        ["searched", "over", "winner"],
        [
            [k, str(own), winner and exact(winner.params[k])]
            for k, own in record.space.searched.items()
        ],
    )
    fixed = ", ".join(f"{name}={exact(value)}" for name, value in record.space.fixed.items())
    versions = record.manifest["versions"]
    libraries = Table(list(versions[-1]), [list(map(own.get, versions[-1])) for own in versions])
    searches: tuple[str | Table, ...] = (*_searches(result), searched) if searched.rows else ()
    roles = [ROLES[phase] for phase in record.phases if searches or phase == "test"]
    method = " ".join([*roles, METHOD]) if record.phase == "tune" else None
    devices = f"Trained on: {', '.join(used)}." if (used := record.devices()) else None
    return Section("Appendix", [budget, *searches, f"Fixed: {fixed}.", method, devices, libraries])


def _searches(result: Result) -> Iterator[str]:
    """The settings that each stretch of trials was proposed under."""
    for settings, trials in groupby(result.trials, lambda trial: trial.search):
        how = assignments(settings) if settings else "settings that format 1 did not record"
        yield f"Trials {spans(trial.number for trial in trials)} were searched with {how}."


def spans(seeds: Iterable[int]) -> str:
    """Such as `0–4, 7`."""
    runs = (
        [seed for _, seed in run] for _, run in groupby(enumerate(seeds), lambda p: p[1] - p[0])
    )
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def exact(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _state(result: Result, trial: Trial) -> str:
    rules = result.record.rules
    if trial.failure:
        return f"failed on seed {trial.failure.seed}: {trial.failure.reason}"
    if result.standings.refuted(trial.number):
        return "refuted by the confirm seeds"
    if trial.state is State.COMPLETE and rules.bounds:
        return "feasible" if rules.winner([trial]) else "not feasible"
    return trial.state.value
