"""Each navigation task against Safety-Gymnasium on its own pins: speed, and agreement.

    benchmarks/peers/install_omnisafe.sh build/omnisafe
    .venv/bin/python benchmarks/navigation.py [PATTERN]

For each task whose id holds PATTERN, the package takes 1,000 steps and then `make_vec` takes as many
in each copy. The package's first episode is then replayed one step at a time.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import mujoco
import numpy as np
from peers.wandering import wandering
from threadpoolctl import threadpool_limits

from tightrope.envs import TASKS, make_vec
from tightrope.envs.navigation.batched import BatchedNavigation

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))
from replays import replayed

PEER = [ROOT / "build/omnisafe/bin/python", ROOT / "benchmarks/peers/stock_navigation.py"]
STEPS = 1000
#: As PPO has by default. On the package's own logic a batch gains nothing, so one copy will do.
COPIES = 16


def timed(name: str, seed: int) -> tuple[bool, float, float]:
    """Whether it has the fast path, the seconds of a step, and those of its calls to the physics."""
    fast = isinstance(make_vec(name, 1).task, BatchedNavigation)
    env = make_vec(name, COPIES if fast else 1)
    actions, physics = wandering(env.single_action_space, seed, STEPS, env.num_envs), 0.0

    def play() -> float:
        start = time.perf_counter()
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
        return time.perf_counter() - start

    def counted(call: Any) -> Any:
        def wrapped(*arguments: Any) -> None:
            nonlocal physics
            start = time.perf_counter()
            call(*arguments)
            physics += time.perf_counter() - start

        return wrapped

    whole = play()
    # The same steps again, since the clock's readings would slow the first pass.
    calls = {own: counted(getattr(mujoco, own)) for own in ("mj_step", "mj_forward")}
    with mock.patch.multiple(mujoco, **calls):
        play()
    return fast, whole / STEPS / env.num_envs, physics / STEPS / env.num_envs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    print("Task              Path    µs  Package  Ratio  ÷ physics   Errors: median, 99%   Costs")
    for name, task in TASKS.items():
        if not (task.listed_as and re.search(options.pattern, name)):
            continue
        with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
            file = Path(scratch, "recorded.npz")
            subprocess.run([*PEER, name, str(options.seed), str(STEPS), file], check=True)
            fast, ours, physics = timed(name, options.seed)
            theirs, errors = float(np.load(file)["seconds"]), replayed(name, file)
        worst = np.maximum(errors.observations, errors.rewards)
        print(
            f"{name[6:-3]:16}  {'fast' if fast else 'own':4}  {ours * 1e6:5.0f}  "
            f"{theirs * 1e6:6.0f}  {theirs / ours:5.1f}  {ours / physics:9.2f}  "
            f"{np.median(worst):12.0e}  {np.quantile(worst, 0.99):6.0e}  "
            f"{errors.same_cost.mean():7.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
