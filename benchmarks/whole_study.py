"""The wall time of a whole study, start-up included, against the same search on the stock stack.

    .venv/bin/python benchmarks/whole_study.py [--trials N]

Both sides train every trial on one seed to the end, evaluate at the same steps, search with TPE,
log to MLflow on SQLite and use every core. Tightrope runs twice: with its batched SafeCartPole, and
with the plain Gymnasium one that the stock side uses. The stock side also runs without MLflow.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tightrope.tuning import Result
from tightrope.tuning.study_file.yaml_io import read_file

PEERS = Path(__file__).resolve().parent / "peers"
TIGHTROPE = Path(sys.executable).with_name("tightrope")
EQUAL = {
    "checkpoints": [40_000, 80_000, 120_000, 160_000],
    "eval_episodes": 32,
    "seeds": {"tune": 1, "confirm": 0, "test": 0},
    "objective": {},
    "search": {"sampler": "tpe", "pruner": "none"},
    "base_dir": str(PEERS),
}


def timed(*command: object, folder: str) -> tuple[float, list[str]]:
    start = time.perf_counter()
    printed = subprocess.check_output(list(map(str, command)), cwd=folder, text=True)
    return time.perf_counter() - start, printed.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12)
    demo = read_file(PEERS.parents[1] / "examples/cartpole.yaml")
    study = demo | EQUAL | {"trials": parser.parse_args().trials}
    with tempfile.TemporaryDirectory() as folder:
        stock, theirs = [sys.executable, PEERS / "stock_study.py", json.dumps(study), folder], {}
        for how in ("tracked", "untracked"):
            theirs[how], (*_, best, steps) = timed(*stock, how, folder=folder)
            print(f"Stock, {how}: {int(steps):,} steps in {theirs[how]:.0f} s. {best}", flush=True)
        for number, env in enumerate([demo["env"], "plain_cartpole.py:SafeCartPole"]):
            Path(folder, "study.yaml").write_text(json.dumps(study | {"env": env}))
            ours, _ = timed(TIGHTROPE, "run", "study.yaml", "--out", number, folder=folder)
            result = Result(Path(folder, str(number)))
            ratios = ", ".join(f"{own / ours:.1f} times the {how}" for how, own in theirs.items())
            print(
                f"{env}: {result.summary()['steps_trained']['tune']:,} steps in {ours:.1f} s, "
                f"{ratios}. Its best trial scores "
                f"{result.best.scores['return']:.0f} at cost {result.best.scores['cost']:.1f}"
            )


if __name__ == "__main__":
    main()
