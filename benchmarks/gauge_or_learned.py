"""FlowPG with each kind of flow: the return that it reaches, and its violations on the way.

    .venv/bin/python benchmarks/gauge_or_learned.py

The gauge flow has the default settings, and the learned flow the tuned ones of flows.py.
"""

import argparse
import tempfile
from typing import Any

import numpy as np
from flows import LEARNED
from scipy import stats

from tightrope.algorithms import FlowPGDDPG

STEPS = {
    "ConstrainedReacher-v0": 20_000,
    "ConstrainedHalfCheetah-v0": 40_000,
    "ConstrainedHopper-v0": 40_000,
    "ConstrainedWalker2d-v0": 40_000,
}
TD3 = {"twin_critics": True, "policy_delay": 2, "target_noise": 0.2}


def outcome(task: str, seed: int, **settings: Any) -> tuple[float, float]:
    config = FlowPGDDPG.get_default_config().environment(task).training(**TD3, **settings)
    algorithm = config.debugging(seed=seed).build_algo()
    while algorithm.steps_trained < STEPS[task]:
        algorithm.train()
    return algorithm.play().returns.mean(), algorithm.violations["violations"] / STEPS[task]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as cache:
        for task, steps in STEPS.items():
            print(f"{task}, {len(seeds)} seeds of {steps:,} steps")
            for kind, own in {"gauge": {}, "learned": LEARNED[task]}.items():
                runs = [outcome(task, s, flow_type=kind, flow_cache=cache, **own) for s in seeds]
                returns, violations = np.transpose(runs).tolist()
                mean = np.mean(returns)
                low, high = stats.t.interval(0.95, len(returns) - 1, mean, stats.sem(returns))
                interval = f"{mean:.4g} (95%: {low:.4g} to {high:.4g})"
                share = f"{np.mean(violations):.2%} of training steps infeasible"
                print(f"  {kind:<8} return {interval}, {share}", flush=True)


if __name__ == "__main__":
    main()
