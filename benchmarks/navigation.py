"""Each navigation task against Safety-Gymnasium on its own pins: speed, and agreement.

    benchmarks/peers/install_omnisafe.sh build/omnisafe
    .venv/bin/python benchmarks/navigation.py [PATTERN]

For each task whose id matches PATTERN, the package takes 1,000 steps, and then each of `make_vec`'s
copies takes as many. Errors are those of single steps: first from the states that the package
recorded, then beside its own logic on the current MuJoCo.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np
from peers.stopwatch import time_in
from peers.wandering import wandering
from threadpoolctl import threadpool_limits

from tightrope.envs import TASKS, make_vec

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from replays import replayed
from steering import side_by_side

ROOT = Path(__file__).parents[1]
PEER = [ROOT / "build/omnisafe/bin/python", ROOT / "benchmarks/peers/stock_navigation.py"]
STEPS = 1000


def timed(name: str, seed: int) -> tuple[float, float]:
    """The CPU-seconds of a step, and its time over that of its calls to the physics."""
    # PPO has 16 by default. The other robots' physics is so slow that fewer will do.
    env = make_vec(name, 16 if re.search("Point|Car", name) else 4)
    actions = wandering(env.single_action_space, seed, STEPS, env.num_envs)
    # The readings of the clock count against us.
    with time_in(mujoco, ["mj_step", "mj_forward"]) as physics:
        start, cpu = time.perf_counter(), time.process_time()
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
        whole, cpu = time.perf_counter() - start, time.process_time() - cpu
    return cpu / STEPS / env.num_envs, whole / physics[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    print(f"{'':48}Its own pins{'':12}The current MuJoCo")
    print(f"{'Task':19}µs  Theirs  Ratio  ÷ physics" + "  median    99%   costs" * 2)
    for name, task in TASKS.items():
        if not (task.listed_as and re.search(options.pattern, name)):
            continue
        with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
            file = Path(scratch, "recorded.npz")
            command = [*PEER, name, str(options.seed), str(STEPS), file]
            subprocess.run(command, check=True, capture_output=True)
            ours, over_physics = timed(name, options.seed)
            theirs, errors = float(np.load(file)["seconds"]), replayed(name, file)
        worst = np.maximum(errors.observations, errors.rewards)
        beside, seen = side_by_side(name, options.seed, STEPS, STEPS // 2)
        print(
            f"{name[6:-3]:15} {ours * 1e6:5.0f} {theirs * 1e6:7.0f} {theirs / ours:6.1f} "
            f"{over_physics:10.2f}{_agreement(worst, errors.same_cost.mean())}"
            f"{_agreement(beside, 1 - seen['disagreements'] / STEPS)}",
            flush=True,
        )


def _agreement(errors: np.ndarray, same_costs: float) -> str:
    return "{:8.0e}{:7.0e}{:8.1%}".format(*np.quantile(errors, [0.5, 0.99]), same_costs)


if __name__ == "__main__":
    main()
