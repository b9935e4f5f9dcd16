"""FlowPG's speed against Stable-Baselines3's DDPG with a flow of the paper's size.

    .venv/bin/pip install -c constraints.txt -e ".[benchmarks]"
    .venv/bin/python benchmarks/against_sb3.py

Both sides have the paper's actor, critic, batch and one update a step. Ours has its default flow.
Each training runs alone, in a new process with one thread, and the two sides take turns.
"""

import argparse
import sys
from statistics import fmean

from against_peers import OURS, PEERS, run, speed

TASKS = ("ConstrainedReacher-v0", "ConstrainedHalfCheetah-v0")
SETTINGS = {
    **{"steps": 3000, "warmup_steps": 1000, "num_envs": 8, "batch_size": 200},
    **{"hidden": [400, 300], "minibatch_size": 100, "updates_per_step": 1},
    **{"lr": 1e-3, "tau": 0.005, "gamma": 0.99, "noise": 0.1},
}
SIDES = {
    "Tightrope": (OURS, {"algorithm": "flowpg_ddpg"}),
    "Stable-Baselines3": (PEERS / "sb3_flowpg.py", {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    for task in TASKS:
        runs = {name: [] for name in SIDES}
        for seed in seeds:
            for name, (script, further) in SIDES.items():
                settings = SETTINGS | further | {"env": task, "seed": seed}
                runs[name].append(run([sys.executable, str(script)], settings))
        print(f"{task}, {len(seeds)} seeds of {SETTINGS['steps']:,} steps after the warm-up")
        for name, own in runs.items():
            accuracy = fmean(one["flow_accuracy"] for one in own)
            print(f"  {name}: {speed(own):.1f} steps per CPU-second, flow accuracy {accuracy:.3%}")
        ours, theirs = runs.values()
        print(f"  {speed(ours) / speed(theirs):.2f} times as fast")
        print(
            f"  time over the floor: {speed(ours, 'floor_seconds') / speed(ours):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
