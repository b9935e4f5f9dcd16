"""What training could not do without: the simulator's own steps, and the matrix products."""

import time
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
from stopwatch import time_in

from tightrope.envs.tasks.external import ExternalTask

TIMED_SECONDS = 0.02


def in_physics(algorithm: Any) -> AbstractContextManager[list[float]]:
    """Times the simulator's own calls."""
    task = algorithm.env_runner.env.task
    if isinstance(task, ExternalTask):
        return time_in(type(task.envs[0].unwrapped), ["step"])
    return time_in(mujoco, ["mj_step", "mj_forward"])


def product_seconds(widths: list[int], minibatch: int, forward: int = 1, back: int = 1) -> float:
    """The CPU time of a network's passes and its weights' gradient, for one update."""
    products = []
    for depth, (inputs, outputs) in enumerate(pairwise(widths)):
        shapes = [(outputs, inputs, minibatch)] * forward + [(outputs, minibatch, inputs)]
        for m, k, n in shapes + [(inputs, outputs, minibatch)] * back * (depth > 0):
            products.append([np.ones(shape, np.float32) for shape in ((m, k), (k, n), (m, n))])
    for left, right, out in products:
        np.dot(left, right, out=out)  # The first touch of the memory is not timed.
    start, updates = time.process_time(), 0
    while (spent := time.process_time() - start) < TIMED_SECONDS:
        for left, right, out in products:
            np.dot(left, right, out=out)
        updates += 1
    return spent / updates
