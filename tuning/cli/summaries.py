"""What the commands print when they finish."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from tightrope.tuning.cli.text import aligned, leaderboard, results_table
from tightrope.tuning.results import statements
from tightrope.tuning.results.tables import finalists_table, phases_table, scores_table
from tightrope.tuning.search.trials import State
from tightrope.tuning.wording import assignments, counted

if TYPE_CHECKING:
    from tightrope.tuning.results.comparison import Comparison
    from tightrope.tuning.results.result import Result


def show_study(result: Result, out: Path) -> None:
    show_outcome(result)
    folder = shlex.quote(str(out))
    print()
    if result.standings.winner is not None:
        print(f"Export it:  tightrope export {folder} --out {shlex.quote(str(out / 'best'))}")
    print(f"Write the report:  tightrope report {folder}")
    print(f"Browse the trials:  tightrope ui {folder}")


def show_fetched(result: Result, place: str, out: Path) -> None:
    print(f"Fetched {place} to {out}")
    wanted = result.record.manifest["trials"]
    if result.standings.finished(wanted):
        return show_study(result, out)
    ended = sum(trial.state is not State.RUNNING for trial in result.trials)
    print(f"The study is not finished: {ended} of {counted(wanted, 'trial')} done.")
    print(f"Its scores so far:  tightrope results {shlex.quote(str(out))}")


def show_outcome(result: Result) -> None:
    from tightrope.tuning.results.refusals import why_no_winner
    from tightrope.tuning.results.summary import finalists, summarise

    record, standings = result.record, result.standings
    rules, states = record.rules, [trial.state for trial in result.trials]
    ended = ", ".join(f"{states.count(state)} {state}" for state in State if state in states)
    print(f"\n{counted(len(states), 'trial')}: {ended}.")
    if record.space.searched:
        seeds = counted(len(rules.seeds), "tune seed")
        print(f"Means over {seeds} at {rules.checkpoints[-1]:,} steps:")
        print(leaderboard(standings))
        if len(result.front) > 1:
            print(f"The return–regret front: trials {', '.join(map(str, result.front))}")
        if listed := finalists(record, standings):
            print(f"\nOn the confirm seeds:\n{aligned(*finalists_table(listed, rules.objective))}")
    if result.subject is not None:
        print()
        _show_summary(summarise(record, standings, result.subject))
    if standings.winner is None:
        print(f"\nNote: {why_no_winner(standings, record.space)}.")


def show_training(result: Result) -> None:
    print(f"\n{results_table(result)}")
    (trained,) = result.evidence(0)
    if len(trained.rules.seeds) > 1:
        numbers = trained.as_data()
        rows = {statements.seeds_of(numbers): numbers}
        print("\nAt the last checkpoint, with 95% intervals:")
        print(aligned(*scores_table("over", rows, trained.rules.objective)))
    for line in statements.baselines(trained.baselines()):
        print(line)


def show_export(summary: statements.Summary, out: Path) -> None:
    _show_summary(summary)
    print(statements.exported(summary))
    print(f"Wrote best.yaml, summary.json and policy/ to {out}")
    if summary["policy"]["episodes"]:
        print(f"mlflow.pyfunc.load_model({str(out / 'policy')!r}) runs the policy too.")
    else:
        print("A flowpg_ddpg study uses this flow if its `flow` key names that folder.")


def show_comparison(comparison: Comparison, page: Path) -> None:
    if reported := list(comparison.reported.values()):
        last = reported[0].rules.checkpoints[-1]
        print(f"Over {comparison.seeds} at {last:,} steps, with 95% intervals:")
        print(aligned(*comparison.scores_table))
        if len(reported) > 1:
            print(f"\n{aligned(*comparison.gaps_table(last))}")
    if baselines := comparison.baselines_table():
        print(f"\n{aligned(*baselines)}")
    for caution in comparison.cautions():
        print(f"Note: {caution}")
    print(f"Wrote {page}")


def _show_summary(summary: statements.Summary) -> None:
    searched = {name: summary["params"][name] for name in summary["searched"]}
    title = "Winner: trial" if summary["trial"] == summary["winner"] and searched else "Trial"
    print(f"{title} {summary['trial']}, {assignments(searched) or 'with nothing searched'}")
    print(f"Means at {summary['step']:,} steps, with 95% intervals:")
    print(aligned(*phases_table(summary)))
    lines = [
        statements.drop(summary),
        statements.against_defaults(summary),
        *statements.baselines(summary["baselines"]),
        f"Verdict: {summary['verdict']}. {statements.grounds(summary)}",
        *(f"Note: {caution}" for caution in statements.cautions(summary)),
    ]
    print("\n".join(filter(None, lines)))
