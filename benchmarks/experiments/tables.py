"""Searches of controllers compared at every checkpoint, as in docs/experiments.md.

.venv/bin/python benchmarks/experiments/tables.py FOLDER FOLDER...
"""

import sys

import pandas as pd

from tightrope.tuning import compare
from tightrope.tuning.wording import assignments, with_interval

SCORES = ["return", "cost", "cost_regret"]


def show(rows: pd.DataFrame) -> None:
    print(f"\n| Steps | | {' | '.join(SCORES)} |\n|{'---|' * (2 + len(SCORES))}")
    for (step, study), own in rows.sort_values("step", kind="stable").groupby(
        ["step", "study"], sort=False
    ):
        scores = own.set_index("score").to_dict("index")
        print(f"| {step:,} | {study} | {' | '.join(with_interval(scores[n]) for n in SCORES)} |")


def main() -> None:
    comparison = compare(sys.argv[1:])
    for name, own in comparison.reported.items():
        spent = comparison.results[name].standings.steps_trained
        tuning = spent["tune"] + spent.get("confirm", 0)
        print(f"{name}: {own.verdict}, {tuning:,} steps of tuning, {assignments(own.trial.params)}")
    print(*comparison.cautions(), sep="\n")
    show(comparison.table())
    gaps = comparison.differences()
    show(gaps.assign(study=gaps["study"] + " − " + gaps["minus"]))


if __name__ == "__main__":
    main()
