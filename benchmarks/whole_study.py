"""The wall time of a whole study, start-up included, against the same search on the stock stack.

    .venv/bin/python benchmarks/whole_study.py [--trials N]

Both sides train every trial on one seed to the end, evaluate at the same steps, search with TPE,
log to MLflow on SQLite and use every core. Tightrope runs twice: with its batched SafeCartPole, and
with the plain Gymnasium one that the stock side uses.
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
    parser.add_argument("--trials", type=int, default=24)
    demo = read_file(PEERS.parents[1] / "examples/cartpole.yaml")
    study = demo | EQUAL | {"trials": parser.parse_args().trials}
    with tempfile.TemporaryDirectory() as folder:
        stock = PEERS / "stock_study.py"
        theirs, printed = timed(sys.executable, stock, json.dumps(study), folder, folder=folder)
        print(f"Stock: {int(printed[-1]):,} steps in {theirs:.0f} s. {printed[-2]}", flush=True)
        for number, env in enumerate([demo["env"], "plain_cartpole.py:SafeCartPole"]):
            Path(folder, "study.yaml").write_text(json.dumps(study | {"env": env}))
            ours, _ = timed(TIGHTROPE, "run", "study.yaml", "--out", number, folder=folder)
            result = Result(Path(folder, str(number)))
            print(
                f"{env}: {result.summary()['steps_trained']['tune']:,} steps in {ours:.1f} s, "
                f"{theirs / ours:.1f} times as fast. Its best trial scores "
                f"{result.best.scores['return']:.0f} at cost {result.best.scores['cost']:.1f}"
            )


if __name__ == "__main__":
    main()
