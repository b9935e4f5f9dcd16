"""Time Tightrope's FlowPG, with the same input and output as sb3_flowpg.py.

The output also has `floor_seconds`: what the actor's and the critic's matrix products cost alone.
"""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tightrope.algorithms import FlowPGDDPG
from tightrope.algorithms.flow.quality import Exam

TIMED_UPDATES = 300


def product_seconds(sizes: Any, minibatch: int) -> float:
    """CPU time of one update's products: five passes forward, and three backward."""
    products = []
    for widths, forward, by_inputs in ((sizes.actor, 2, 1), (sizes.critic, 3, 2)):
        for depth, (inputs, outputs) in enumerate(pairwise(widths)):
            shapes = [(outputs, inputs, minibatch)] * forward + [(outputs, minibatch, inputs)]
            for m, k, n in shapes + [(inputs, outputs, minibatch)] * by_inputs * (depth > 0):
                products.append([np.ones(shape, np.float32) for shape in ((m, k), (k, n), (m, n))])
    start = time.process_time()
    for left, right, out in products * TIMED_UPDATES:
        np.dot(left, right, out=out)
    return (time.process_time() - start) / TIMED_UPDATES


def train(env: str, seed: int, steps: int, **settings: Any) -> dict[str, Any]:
    """Train through RLlib's `train()`, timing the steps after the warm-up."""
    config = FlowPGDDPG.get_default_config().environment(env).debugging(seed=seed)
    config.training(**settings, flow_cache=str(Path(__file__).parents[2] / "build" / "flows"))
    algorithm = config.build_algo()
    while algorithm.steps_trained < config.warmup_steps:
        algorithm.train()
    start = time.process_time()
    while algorithm.steps_trained < config.warmup_steps + steps:
        algorithm.train()
    cpu_seconds = time.process_time() - start

    agent = algorithm.get_module().agent
    return {
        "steps": algorithm.steps_trained - config.warmup_steps,
        "cpu_seconds": cpu_seconds,
        "floor_seconds": steps * product_seconds(agent.networks.sizes, config.minibatch_size),
        "flow_accuracy": Exam.of(agent.constraint, 1).scores(agent.flow)["flow_accuracy"],
    }


if __name__ == "__main__":
    print(json.dumps(train(**json.loads(sys.argv[1]))))
