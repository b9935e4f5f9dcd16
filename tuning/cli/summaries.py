"""What the commands print when they finish."""

import shlex
from collections.abc import Iterable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tightrope.tuning.cli.text import aligned, headline, leaderboard, results_table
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
    _show_baselines(result)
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
    rules = result.record.rules
    scores = list(result.trials[0].scores[rules.checkpoints[-1]].values())
    if len(scores) > 1:
        names = headline(scores[0], rules)
        means = {name: mean_interval([own.metrics[name] for own in scores]) for name in names}
        print(f"\nOver {len(scores)} seeds at the last checkpoint: {_intervals(means, names)}")
    _show_baselines(result)


def show_export(summary: dict[str, Any], out: Path) -> None:
    searched = {name: summary["params"][name] for name in summary["searched"]}
    policy, limit = summary["policy"], summary["conditions"]["cost_limit"]
    seeds = counted(len(summary["seeds"]), f"{summary['phase']} seed")
    if policy["episodes"]:
        names = ["return", "cost"]
        exported = (
            f"Policy of seed {policy['seed']}, on {counted(policy['episodes'], 'fresh episode')}"
        )
    else:
        names = list(dict.fromkeys([summary["objective"], "flow_accuracy", "flow_recall"]))
        exported = f"Flow of seed {policy['seed']}, on fresh samples"
    print(f"Trial {summary['trial']}: {assignments(searched) or 'nothing was searched'}")
    print(f"  on {seeds}: {_intervals(summary, names)}")
    for name, interval in summary["baselines"].items():
        print(f'  "{name}" on the same episodes: return {_interval(interval)}')
    if limit is not None:
        print(f"  seeds over the limit of {limit:g}: {summary['seeds_over_limit']}")
    if searched:
        print(f"  {CHOSEN_ON_THESE}")
    print(f"{exported}: {_intervals(policy, names)}")
    if limit is not None and policy["cost"]["mean"] > limit:
        print("  On those episodes this policy is over the limit.")
    if summary["trials"]["running"]:
        print("The study is not finished, so a better config may still come.")
    print(f"Wrote best.yaml, summary.json and policy/ to {out}")
    if not policy["episodes"]:
        print("A flowpg_ddpg study uses this flow if its `flow` key names that folder.")


def show_catalogue() -> None:
    from tightrope.algorithms.registry import ALGORITHMS
    from tightrope.envs import TASKS
    from tightrope.envs.constraints.building import CONSTRAINTS
    from tightrope.tuning.study_file.template import ParamRow, param_rows

    print(aligned(["Task", ""], ([name, task.about] for name, task in TASKS.items())))
    print("Any Gymnasium id works too, and so does your own file, as my_env.py:make_env.\n")
    sets = (
        [name, ", ".join(signature(own).parameters), own.__doc__]
        for name, own in CONSTRAINTS.items()
    )
    print(aligned(["Action constraint", "Keys", ""], sets))
    listed: dict[str, set[ParamRow]] = {}
    for name, algorithm in ALGORITHMS.items():
        print(f"\n{name}: {algorithm.about}")
        rows = list(param_rows(algorithm.params))
        whole = set(rows)
        for other, shared in listed.items():
            if shared <= set(rows):
                print(f"  All the parameters of {other}.")
                rows = [row for row in rows if row not in shared]
        listed[name] = whole
        for row in rows:
            notes = [
                f"default {row.default}",
                row.bounds,
                row.search_range and f"search {row.search_range}",
            ]
            print(f"  {row.name:<24}{row.help}\n{'':<26}{'; '.join(filter(None, notes))}")


def _show_baselines(result: "Result") -> None:
    for name, mean in result.baselines.items():
        print(f'On the same episodes, "{name}" has a return of {short(mean)}.')


def _intervals(intervals: dict[str, Any], names: Iterable[str]) -> str:
    return ", ".join(f"{name} {_interval(intervals[name])}" for name in names)


def _interval(interval: dict[str, float | None]) -> str:
    if interval["low"] is None:
        return short(interval["mean"])
    return f"{short(interval['mean'])} (95%: {short(interval['low'])} to {short(interval['high'])})"
