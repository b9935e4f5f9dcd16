"""Times and records one of Safety-Gymnasium's tasks, on the package's own pins.

Run with the Python that `install_omnisafe.sh` builds: stock_navigation.py ID SEED STEPS FILE.npz
The file gets the first episode, and `seconds`, the CPU time of a step with resets included.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import safety_gymnasium
import yaml
from wandering import wandering


def blank_sky() -> Any:
    """Each reset then skips six large images, and the parsing of the list of assets."""
    path = Path(safety_gymnasium.__file__).parent / "configs" / "assets.yaml"
    assets = yaml.safe_load(path.read_text(encoding="utf-8"))
    sky = {"@type": "skybox", "@builtin": "flat", "@width": 1, "@height": 1}
    assets["textures"]["skybox"] = sky
    parsed = SimpleNamespace(load=lambda *_, **__: assets, FullLoader=None)
    return mock.patch("safety_gymnasium.world.yaml", parsed)


def record(name: str, seed: int, steps: int) -> dict[str, Any]:
    env = safety_gymnasium.make(name).unwrapped
    actions = wandering(env.action_space, seed, steps, 1)[:, 0]
    env.reset(seed=seed)
    start = time.process_time()
    first, data = env.reset(seed=seed)[0], env.task.data
    seconds, states, rows, over = time.process_time() - start, [], [], False
    for action in actions:
        if not over:
            states.append((data.qpos.copy(), data.qvel.copy()))
        start = time.process_time()
        *row, info = env.step(action)
        if env.done:
            env.reset()
        seconds += time.process_time() - start
        if not over:
            rows.append((*row, "goal_met" in info))
        over = over or row[3] or row[4]
    fields = ("observations", "rewards", "costs", "terminated", "truncated", "goal_met")
    recorded = dict(zip(fields, zip(*rows, strict=True), strict=True))
    recorded["observations"] = (first, *recorded["observations"])
    recorded["qpos_t"], recorded["qvel_t"] = zip(*states, strict=True)
    return recorded | {"seed": seed, "actions": actions[: len(rows)], "seconds": seconds / steps}


if __name__ == "__main__":
    name, seed, steps, out = sys.argv[1:]
    with blank_sky():
        np.savez(out, **record(name, int(seed), int(steps)))
