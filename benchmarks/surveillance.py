"""What patrols with no training score: the tour lap by lap, and greedy under other readings.

.venv/bin/python benchmarks/surveillance.py
"""

from functools import partial
from typing import Any

import numpy as np

from tightrope.algorithms import evaluate
from tightrope.envs import TASKS, make_vec
from tightrope.envs.baselines import Rule, Script
from tightrope.envs.surveillance.hexes import BEARINGS
from tightrope.envs.surveillance.task import Surveillance

NAME = "PersistentSurveillance-v0"


def peak(script: Any, **config: Any) -> float:
    played = evaluate(script, partial(make_vec, NAME, **config), seed=0, episodes=512)
    return played.metrics["peak_score"].mean()


def by_bearing(order: np.ndarray, task: Surveillance, rng: np.random.Generator) -> Rule:
    """Greedy, with ties going to the first neighbour in that order."""
    return lambda seen: BEARINGS[order[seen[:, 1 + order].argmin(axis=1)], None]


def at_the_centre(task: Surveillance, rng: np.random.Generator) -> Rule:
    """Greedy for an agent that knows where in its hex it is."""

    def aim(seen: np.ndarray) -> np.ndarray:
        lowest = 1 + seen[:, 1:].argmin(axis=1, keepdims=True)
        hexes = task.hexes
        return np.angle(hexes.centres[hexes.around[hexes.at(task.places), lowest]] - task.places)

    return aim


def main() -> None:
    baselines = TASKS[NAME].baselines
    print(f"tour, after one lap: {peak(baselines['tour'], max_episode_steps=56):.1f}")
    for name, script in baselines.items():
        print(f"{name}: {peak(script):.1f}")
    orders = [np.roll(np.arange(6), first)[::turn] for first in range(6) for turn in (1, -1)]
    peaks = [peak(Script(partial(by_bearing, order))) for order in orders]
    print(f"greedy, over 12 orders of breaking ties: {min(peaks):.1f} to {max(peaks):.1f}")
    print(f"greedy, aimed at the centre: {peak(Script(at_the_centre)):.1f}")


if __name__ == "__main__":
    main()
