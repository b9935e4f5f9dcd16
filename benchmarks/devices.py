"""Each algorithm's speed on one CPU core and on a GPU, alone and with others on the same GPU.

    .venv/bin/python benchmarks/devices.py [PATTERN] [--sharing 4]

A speed is steps for each second on the clock, in a new process with one thread, after a first
iteration that is not timed. It needs a CUDA GPU, and a core for each run that shares it.
"""

import argparse
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from threading import Barrier
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from tightrope.algorithms.flow.params import FlowSettings
from tightrope.algorithms.flow.training import ON_CPU, FlowTrainer
from tightrope.algorithms.registry import algorithm_class
from tightrope.envs import make_vec

PPO, RUNNER = "pid_lagrangian_ppo", "SafetyHalfCheetahVelocity-v1"
WALKER = "ConstrainedWalker2d-v0"
CASES = [
    (PPO, RUNNER, {}),
    (PPO, RUNNER, {"hidden": [256, 256]}),
    (PPO, RUNNER, {"hidden": [1024, 1024]}),
    ("flowpg_ddpg", WALKER, {}),
    ("flowpg_ddpg", WALKER, {"hidden": [400, 300]}),
    ("flowpg_ddpg", WALKER, {"hidden": [1024, 1024]}),
    ("nfwpo", WALKER, {"hidden": [400, 300]}),
    ("flow", WALKER, {}),
    ("flow", WALKER, {"flow_width": 256, "flow_couplings": 6, "flow_minibatch_size": 4096}),
]
TIMED_SECONDS = 3


def trainer(name: str, env: str, settings: dict[str, Any], device: str) -> Callable[[], int]:
    """A function that trains a little, and returns the steps so far."""
    if name == "flow":
        reference = ON_CPU if device == "cpu" else torch.empty(0, device=device)
        own = FlowSettings(flow_steps=1_000_000, **settings)
        flow = FlowTrainer(make_vec(env, 1).task.constraint, own, 0, reference)
        return lambda: flow.train(flow.steps + 10) or flow.steps
    config = algorithm_class(name).get_default_config().environment(env).debugging(seed=0)
    quick_flow = {"flow_steps": 10} if name == "flowpg_ddpg" else {}
    algorithm = config.training(**settings | quick_flow, device=device).build_algo()
    while algorithm.steps_trained < getattr(config, "warmup_steps", 0):
        algorithm.train()
    return lambda: algorithm.train() and algorithm.steps_trained


def speed(case: tuple[str, str, dict[str, Any]], device: str, together: Barrier) -> float:
    with threadpool_limits(1):
        train = trainer(*case, device)
        steps = before = train()
        together.wait(300)
        start = time.perf_counter()
        while (spent := time.perf_counter() - start) < TIMED_SECONDS:
            steps = train()
    return (steps - before) / spent


def mean_speed(case: tuple[str, str, dict[str, Any]], device: str, runs: int) -> float:
    context = get_context("forkserver")
    context.set_forkserver_preload(["__main__", "tightrope.algorithms.ddpg.algorithms"])
    with context.Manager() as manager, ProcessPoolExecutor(runs, context) as pool:
        together = manager.Barrier(runs)
        started = [pool.submit(speed, case, device, together) for _ in range(runs)]
        return sum(own.result() for own in started) / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--sharing", type=int, default=4)
    options = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    print(f"| Algorithm | Settings | CPU | GPU | Ratio | Each of {options.sharing} on the GPU |")
    for case in CASES:
        row = f"| `{case[0]}` | {case[2] or ''} |"
        if re.search(options.pattern, row):
            cpu, gpu = (mean_speed(case, device, 1) for device in ("cpu", "cuda"))
            shared = mean_speed(case, "cuda", options.sharing)
            print(f"{row} {cpu:,.0f} | {gpu:,.0f} | {gpu / cpu:.2f} | {shared:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
