"""What the commands print when they finish."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tightrope.tuning.cli.text import aligned, leaderboard, results_table
from tightrope.tuning.errors import NothingFeasibleError
from tightrope.tuning.search.trials import State
from tightrope.tuning.wording import assignments, counted, short

if TYPE_CHECKING:
    from tightrope.tuning.results.result import Result

CHOSEN_ON_THESE = "These seeds chose the config, so expect less on new ones."


def show_study(result: "Result", out: Path) -> None:
    rules, states = result.record.rules, [trial.state for trial in result.trials]
    ended = ", ".join(f"{states.count(state)} {state}" for state in State if state in states)
    print(f"\n{counted(len(states), 'trial')}: {ended}.")
    print(
        f"Means over {counted(len(rules.seeds), 'tune seed')} at {rules.checkpoints[-1]:,} steps:"
    )
    print(leaderboard(result.trials, rules))
    folder = shlex.quote(str(out))
    try:
        print(f"\nBest: trial {result.best.trial}. {CHOSEN_ON_THESE if len(states) > 1 else ''}")
        print(f"Export it:  tightrope export {folder} --out {shlex.quote(str(out / 'best'))}")
    except NothingFeasibleError as error:
        print(f"\nNote: {error}.")
    print(f"Browse the trials:  tightrope ui {folder}")


def show_training(result: "Result") -> None:
    from tightrope.tuning.results.intervals import mean_interval

    print(f"\n{results_table(result)}")
    scores = result.trials[0].scores[result.record.rules.checkpoints[-1]].values()
    if len(scores) > 1:
        returns = _interval(mean_interval([score.mean_return for score in scores]))
        costs = _interval(mean_interval([score.cost for score in scores]))
        print(f"\nOver {len(scores)} seeds at the last checkpoint: return {returns}, cost {costs}")


def show_export(summary: dict[str, Any], out: Path) -> None:
    searched = {name: summary["params"][name] for name in summary["searched"]}
    policy, limit = summary["policy"], summary["conditions"]["cost_limit"]
    seeds = counted(len(summary["seeds"]), f"{summary['phase']} seed")
    print(f"Trial {summary['trial']}: {assignments(searched) or 'nothing was searched'}")
    print(f"  on {seeds}: return {_interval(summary['return'])}, cost {_interval(summary['cost'])}")
    if limit is not None:
        print(f"  seeds over the limit of {limit:g}: {summary['seeds_over_limit']}")
    if searched:
        print(f"  {CHOSEN_ON_THESE}")
    print(
        f"Policy of seed {policy['seed']}, on {counted(policy['episodes'], 'fresh episode')}: "
        f"return {_interval(policy['return'])}, cost {_interval(policy['cost'])}"
    )
    if limit is not None and policy["cost"]["mean"] > limit:
        print("  On those episodes this policy is over the limit.")
    if summary["trials"]["running"]:
        print("The study is not finished, so a better config may still come.")
    print(f"Wrote best.yaml, summary.json and policy/ to {out}")


def show_catalogue() -> None:
    from tightrope.algorithms.registry import ALGORITHMS
    from tightrope.envs import TASKS
    from tightrope.tuning.study_file.template import param_rows

    print(aligned(["Task", ""], ([name, task.about] for name, task in TASKS.items())))
    print("Any Gymnasium id works too, and so does your own file, as my_env.py:make_env.")
    for name, algorithm in ALGORITHMS.items():
        print(f"\n{name}: {algorithm.about}")
        for row in param_rows(algorithm.params):
            notes = [
                f"default {row.default}",
                row.bounds,
                row.search_range and f"search {row.search_range}",
            ]
            print(f"  {row.name:<24}{row.help}\n{'':<26}{'; '.join(filter(None, notes))}")


def _interval(interval: dict[str, float | None]) -> str:
    if interval["low"] is None:
        return short(interval["mean"])
    return f"{short(interval['mean'])} (95%: {short(interval['low'])} to {short(interval['high'])})"
