"""Speed and learning per step against OmniSafe and stock RLlib, at equal hyperparameters.

    benchmarks/peers/install_omnisafe.sh build/omnisafe
    .venv/bin/python benchmarks/against_peers.py

Each training runs alone, in a new process with one thread, and the two sides take turns. The curves
go to build/against_peers.json, and their plot to build/against_peers.png.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

PEERS = Path(__file__).parent / "peers"
OURS = PEERS / "tightrope_training.py"
BUILD = Path(__file__).parents[1] / "build"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
SHARED = {
    "hidden": [64, 64],
    "epochs": 10,
    "lr": 3e-4,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "clip": 0.2,
}


@dataclass(frozen=True)
class Contest:
    """`settings` go to both sides. `matched` sets our other parameters to the peer's values."""

    peer: str
    command: list[str]
    settings: dict[str, Any]
    matched: dict[str, Any]


def omnisafe(env: str, steps: int) -> Contest:
    return Contest(
        peer="OmniSafe CPPOPID",
        command=[str(BUILD / "omnisafe/bin/python"), str(PEERS / "omnisafe_cppopid.py")],
        settings=SHARED
        | {"env": env, "steps": steps, "cost_limit": 25}
        | {"num_envs": 20, "batch_size": 20_000, "minibatch_size": 512},
        # Its gains act on the raw cost, and ours on the cost over the limit of 25.
        matched={"kp": 2.5, "ki": 0.25, "kd": 0.25, "p_smoothing": 0.95, "d_smoothing": 0.95}
        | {"d_delay": 10, "balance": False, "kl_penalty": 0}
        | {"initial_log_std": 0, "max_grad_norm": 40},
    )


CONTESTS = {
    "omnisafe": omnisafe("SafetyHalfCheetahVelocity-v1", 400_000),
    "navigation": omnisafe("SafetyPointGoal1-v0", 100_000),
    "rllib": Contest(
        peer="RLlib PPO",
        command=[sys.executable, str(PEERS / "rllib_ppo.py")],
        settings=SHARED
        | {"env": "CartPole-v1", "steps": 100_000}
        | {"num_envs": 16, "batch_size": 4000, "minibatch_size": 256},
        matched={"balance": False, "kl_penalty": 0, "max_grad_norm": 1e9}
        | {"normalize_observations": False},
    ),
}


def run(command: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    output = subprocess.check_output([*command, json.dumps(settings)], env=os.environ | ONE_THREAD)
    return json.loads(output.splitlines()[-1])


def curves(runs: list[dict[str, Any]], key: str) -> np.ndarray:
    """(seeds, iterations), with NaN where no episode ended."""
    return np.array([[point[key] for point in own["curve"]] for own in runs], float)


def speed(runs: list[dict[str, Any]], seconds: str = "cpu_seconds") -> float:
    return sum(own["steps"] for own in runs) / sum(own[seconds] for own in runs)


def report(contest: Contest, ours: list[dict[str, Any]], theirs: list[dict[str, Any]]) -> None:
    print(f"\n{contest.settings['env']}, {len(ours)} seeds of {contest.settings['steps']:,} steps")
    print(
        f"  steps per CPU-second: Tightrope {speed(ours):,.0f}, {contest.peer} "
        f"{speed(theirs):,.0f}: {speed(ours) / speed(theirs):.1f} times"
    )
    print(f"  time over physics plus products: {speed(ours, 'floor_seconds') / speed(ours):.2f}")
    print(f"  Tightrope's largest memory: {max(own['megabytes'] for own in ours):,.0f} MB")
    for key in ("return", "cost") if "cost_limit" in contest.settings else ("return",):
        for name, part in (
            ("all of training", slice(None)),
            ("the last 3 iterations", slice(-3, None)),
        ):
            a, b = (np.nanmean(curves(runs, key)[:, part], axis=1) for runs in (ours, theirs))
            low, high = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
            print(
                f"  mean {key} over {name}: {a.mean():.1f} against {b.mean():.1f} "
                f"(difference, 95%: {low:+.1f} to {high:+.1f})"
            )


def plot(results: dict[str, dict[str, list[dict[str, Any]]]]) -> None:
    figure = Figure(figsize=(5.5 * len(results), 4), layout="constrained")
    for axes, (env, sides) in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True
    ):
        for name, runs in sides.items():
            steps, returns = curves(runs, "step").mean(axis=0) / 1000, curves(runs, "return")
            axes.plot(steps, returns.mean(axis=0), label=name)
            axes.fill_between(steps, returns.min(axis=0), returns.max(axis=0), alpha=0.2)
        axes.set(title=env, xlabel="thousands of steps", ylabel="training return (mean and range)")
        axes.legend()
    figure.savefig(BUILD / "against_peers.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CONTESTS)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    results = {}
    for name in [options.only] if options.only else CONTESTS:
        contest, ours, theirs = CONTESTS[name], [], []
        for seed in range(options.seeds):
            settings = contest.settings | {"seed": seed}
            theirs.append(run(contest.command, settings))
            matched = settings | contest.matched | {"algorithm": "pid_lagrangian_ppo"}
            ours.append(run([sys.executable, str(OURS)], matched))
        report(contest, ours, theirs)
        results[contest.settings["env"]] = {"Tightrope": ours, contest.peer: theirs}
    BUILD.mkdir(exist_ok=True)
    (BUILD / "against_peers.json").write_text(json.dumps(results))
    plot(results)


if __name__ == "__main__":
    main()
