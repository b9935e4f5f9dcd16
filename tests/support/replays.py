"""Replays what was recorded from Safety-Gymnasium, one step at a time from the recorded state."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tightrope.envs import make

RECORDED = Path(__file__).parents[1] / "data" / "safety-gymnasium"


class Errors(NamedTuple):
    #: Of each entry of the first observation.
    first: np.ndarray
    #: For each step: the observation's largest error, and the reward's.
    observations: np.ndarray
    rewards: np.ndarray
    #: For each step: whether the costs are equal, and whether both ways to end are.
    same_cost: np.ndarray
    same_end: np.ndarray


def replayed(name, file=None, **config):
    recorded = dict(np.load(file or RECORDED / f"{name}_seed1.npz"))
    env, steps = make(name, **config), []
    first, _ = env.reset(seed=int(recorded["seed"]))
    for step, action in enumerate(recorded["actions"]):
        env.unwrapped.data.qpos[:] = recorded["qpos_t"][step]
        env.unwrapped.data.qvel[:] = recorded["qvel_t"][step]
        steps.append(env.step(action))
    observations, rewards, terminated, truncated, infos = zip(*steps, strict=True)
    return Errors(
        np.abs(first - recorded["observations"][0]),
        np.abs(observations - recorded["observations"][1:]).max(axis=1),
        np.abs(rewards - recorded["rewards"]),
        [info["cost"] for info in infos] == recorded["costs"],
        (terminated == recorded["terminated"]) & (truncated == recorded["truncated"]),
    )
