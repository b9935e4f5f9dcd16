"""Wall time and memory of each command, on studies whose runs barely train.

    .venv/bin/python benchmarks/commands.py [SIZE]... [--keep FOLDER]

The usual study has the default trials and seeds, and three checkpoints. The others have ten times
its trials, its seeds, its checkpoints, or all three. Each has one worker.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TIGHTROPE = str(Path(sys.executable).with_name("tightrope"))
USUAL = {
    "env": "SafeCartPole-v0",
    "algorithm": "pid_lagrangian_ppo",
    "cost_limit": 25,
    "checkpoints": [20, 40, 80],
    "eval_episodes": 2,
    "max_episode_steps": 10,
    "params": dict.fromkeys(("kp", "ki", "kd"), "search")
    | {"num_envs": 2, "batch_size": 20, "epochs": 1, "hidden": [8]},
    "resources": {"max_concurrent": 1},
}
MORE = {
    "trials": {"trials": 240},
    "seeds": {"seeds": {"tune": 30, "confirm": 50, "test": 100}},
    "checkpoints": {"checkpoints": list(range(20, 601, 20))},
}
SIZES = {"usual": {}, **MORE, "all": MORE["trials"] | MORE["seeds"] | MORE["checkpoints"]}
COMMANDS = {
    "list": "list",
    "init": "init new.yaml",
    "check": "check study.yaml",
    "run": "run study.yaml --out out",
    "run, when finished": "run study.yaml --out out",
    "results": "results out --format csv",
    "export": "export out --out best",
    "report": "report out",
    "train, on the test seeds": "train best/best.yaml --out again {seeds}",
    "compare": "compare out again",
    "play": "play best",
    "deploy": "deploy best",
}
PYTHON = "from tightrope.tuning import Result; own = Result('out'); own.table(); own.summary()"


def measure(name: str, command: list[str], folder: Path) -> None:
    """The memory is the command's own, without Ray's workers.

    A child's peak starts from its parent's, so this program imports nothing large.
    """
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    seconds = time.perf_counter() - start
    print(f"  {name}: {seconds:.1f} s, {usage.ru_maxrss / 1000:.0f} MB", flush=True)


def measure_all(size: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    study = USUAL | SIZES[size]
    (folder / "study.yaml").write_text(json.dumps(study))
    tests = study.get("seeds", {"test": 10})["test"]
    seeds = " ".join(f"--seed {2000 + number}" for number in range(tests))
    print(size)
    for name, arguments in COMMANDS.items():
        measure(name, [TIGHTROPE, *arguments.format(seeds=seeds).split()], folder)
    measure("table and summary, from Python", [sys.executable, "-c", PYTHON], folder)
    rows = subprocess.check_output([TIGHTROPE, *COMMANDS["results"].split()], cwd=folder)
    print(f"  {len(rows.splitlines()) - 1:,} scores", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["usual", "all"], help=", ".join(SIZES))
    parser.add_argument("--keep", help="a folder to leave the studies in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            measure_all(size, Path(options.keep or scratch, size))


if __name__ == "__main__":
    main()
