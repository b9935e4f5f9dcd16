"""Time Tightrope's PID-Lagrangian PPO, with the same input and output as the two peers.

The one argument is a JSON object with `env`, `seed`, `steps` and any training settings. The output
also has `floor_seconds`: what the same number of physics steps and matrix products cost alone.
"""

import json
import resource
import sys
import time
from importlib import metadata
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
from stopwatch import time_in
from threadpoolctl import threadpool_limits

from tightrope.algorithms import PIDLagrangianPPOConfig
from tightrope.envs.tasks.external import ExternalTask

SAMPLED_STEPS = 20_000


def physics_seconds(algorithm: Any) -> float:
    """CPU time of the simulator's own calls for one step, along the trained policy's paths."""
    env, policy = algorithm.env_runner.env, algorithm.policy()
    if isinstance(env.task, ExternalTask):
        owner, names = type(env.task.envs[0].unwrapped), ["step"]
    else:
        owner, names = mujoco, ["mj_step", "mj_forward"]
    observations, _ = env.reset(seed=0)
    with time_in(owner, names) as spent:
        for _ in range(SAMPLED_STEPS // env.num_envs):
            observations = env.step(policy.act(observations))[0]
    return spent[0] / SAMPLED_STEPS


def product_seconds(sizes: list[int], minibatch: int, epochs: int) -> float:
    """CPU time of the forward and backward products of three networks, for one step of data."""
    products = []
    for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
        shapes = [(outputs, inputs, minibatch), (outputs, minibatch, inputs)]
        for m, k, n in shapes + [(inputs, outputs, minibatch)] * (depth > 0):
            products.append(
                [np.ones((3, *shape), np.float32) for shape in ((m, k), (k, n), (m, n))]
            )
    repeats = SAMPLED_STEPS * epochs // minibatch
    start = time.process_time()
    for left, right, out in products * repeats:
        np.matmul(left, right, out=out)
    return (time.process_time() - start) / SAMPLED_STEPS


def train(env: str, seed: int, steps: int, **settings: Any) -> dict[str, Any]:
    """Train through RLlib's `train()` until `steps` is reached, timing only the loop."""
    config = PIDLagrangianPPOConfig().environment(env).training(**settings).debugging(seed=seed)
    algorithm, curve = config.build_algo(), []
    start = time.process_time()
    while algorithm.steps_trained < steps:
        algorithm.train()
        curve.append({key: algorithm.progress[key] for key in ("step", "return", "cost")})
    cpu_seconds = time.process_time() - start

    sizes = algorithm.get_module().agent.networks.sizes
    with threadpool_limits(1):
        floor = physics_seconds(algorithm) + product_seconds(
            sizes, config.minibatch_size, config.epochs
        )
    return {
        "steps": algorithm.steps_trained,
        "cpu_seconds": cpu_seconds,
        "floor_seconds": floor * algorithm.steps_trained,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
        "curve": curve,
        "versions": {name: metadata.version(name) for name in ("tightrope", "numpy", "mujoco")},
    }


if __name__ == "__main__":
    print(json.dumps(train(**json.loads(sys.argv[1]))))
