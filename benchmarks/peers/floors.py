"""What training could not do without: the simulator's own steps, and the matrix products."""

import time
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
from stopwatch import time_in

from tightrope.envs.tasks.external import ExternalTask

SAMPLED_STEPS = 20_000
TIMED_SECONDS = 1.0


def physics_seconds(algorithm: Any) -> float:
    """The time of the simulator's own calls for one step, along the trained policy's paths."""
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


def product_seconds(widths: list[int], minibatch: int, forward: int = 1, back: int = 1) -> float:
    """The CPU time of a network's passes and its weights' gradient, for one update."""
    products = []
    for depth, (inputs, outputs) in enumerate(pairwise(widths)):
        shapes = [(outputs, inputs, minibatch)] * forward + [(outputs, minibatch, inputs)]
        for m, k, n in shapes + [(inputs, outputs, minibatch)] * back * (depth > 0):
            products.append([np.ones(shape, np.float32) for shape in ((m, k), (k, n), (m, n))])
    start, updates = time.process_time(), 0
    while (spent := time.process_time() - start) < TIMED_SECONDS:
        for left, right, out in products:
            np.dot(left, right, out=out)
        updates += 1
    return spent / updates
