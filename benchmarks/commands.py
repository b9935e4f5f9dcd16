"""Wall time of each command, on a small study and on one with many trials that barely train.

.venv/bin/python benchmarks/commands.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

TIGHTROPE = str(Path(sys.executable).with_name("tightrope"))
STUDY = """
env: SafeCartPole-v0
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [100, 200, 400]
eval_episodes: 2
seeds: {tune: 2, confirm: 2, test: 2}
params: {kp: search, ki: search, kd: search, num_envs: 4, batch_size: 100, epochs: 1, hidden: [8]}
"""
THROUGH_PYTHON = (
    "import sys; from tightrope.tuning import Study\n"
    "Study.from_file('study.yaml', overrides=sys.argv[1:]).run('from-python').table()"
)


def seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    for trials in (3, 300):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "study.yaml").write_text(f"{STUDY}trials: {trials}\n")
            commands = {
                "--help": "--help",
                "check": "check study.yaml",
                "run": "run study.yaml --out out",
                "run, when already finished": "run study.yaml --out out",
                "results": "results out --format csv",
                "export": "export out --out best",
                "report": "report out",
                "train": "train best/best.yaml --seed 2000 --seed 2001 --out again",
                "compare": "compare out again",
            }
            print(f"{trials} trials")
            for name, arguments in commands.items():
                print(
                    f"  {name}: {seconds([TIGHTROPE, *arguments.split()], folder):.1f} s",
                    flush=True,
                )
            print(f"  Study.run: {seconds([sys.executable, '-c', THROUGH_PYTHON], folder):.1f} s")


if __name__ == "__main__":
    main()
