"""Trains every config of a table's study on every seed, and writes the scores as CSV.

    python benchmarks/record_table.py cartpole --out runs/cartpole-table

The study is benchmarks/tables/NAME.yaml, and the table goes beside it. The same command resumes.
"""

import argparse
from pathlib import Path

from tightrope.tuning import Result, Study
from tightrope.tuning.cli.live import LiveWatcher

TABLES = Path(__file__).with_name("tables")


def write_table(result: Result, name: str) -> None:
    table = result.table()
    assert set(table["state"]) == {"complete"}
    searched = [f"params.{own}" for own in result.record.space.searched]
    columns = ["trial", *searched, "seed", "step", "return", "cost", "cost_regret"]
    columns += ["recent_return", "recent_cost"]
    table[columns].to_csv(TABLES / f"{name}.csv", index=False, float_format="%.6g")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[path.stem for path in TABLES.glob("*.yaml")])
    parser.add_argument("--out", required=True, help="The study folder.")
    options = parser.parse_args()
    with LiveWatcher() as watcher:
        study = Study.from_file(TABLES / f"{options.name}.yaml")
        write_table(study.run(options.out, watcher=watcher), options.name)


if __name__ == "__main__":
    main()
