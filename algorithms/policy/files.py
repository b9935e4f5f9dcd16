"""A policy as a folder of JSON and safetensors. Reading it runs no stored code."""

import json
from os import PathLike
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from tightrope.algorithms.policy.actions import actions_from
from tightrope.algorithms.policy.policy import Policy

FORMAT = 1
DESCRIPTION = "policy.json"
WEIGHTS = "weights.safetensors"
ARRAYS = ("std", "observation_mean", "observation_scale")


def save_policy(policy: Policy, folder: str | PathLike[str]) -> None:
    """Write `policy` into `folder`."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    arrays = {f"layer_{depth}": layer for depth, layer in enumerate(policy.layers)}
    arrays |= {name: getattr(policy, name) for name in ARRAYS}
    (folder / WEIGHTS).write_bytes(save({k: np.ascontiguousarray(v) for k, v in arrays.items()}))
    description = {
        "format": FORMAT,
        "layers": len(policy.layers),
        "observation_shape": policy.observation_shape,
        "actions": policy.actions.describe(),
        "deterministic": policy.deterministic,
    }
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n")


def load_policy(path: str | PathLike[str], *, seed: int | None = 0) -> Policy:
    """Open an export folder, or the `policy` folder in it. `seed` starts the action noise."""
    folder = Path(path)
    if not (folder / DESCRIPTION).is_file():
        folder /= "policy"
    if not (folder / DESCRIPTION).is_file():
        raise FileNotFoundError(f"{path} holds no exported policy: there is no {DESCRIPTION}")
    description = json.loads((folder / DESCRIPTION).read_bytes())
    if description["format"] > FORMAT:
        raise ValueError(f"{path} was exported by a newer Tightrope; upgrade to open it")
    arrays = load((folder / WEIGHTS).read_bytes())
    return Policy(
        layers=[arrays[f"layer_{depth}"] for depth in range(description["layers"])],
        observation_shape=tuple(description["observation_shape"]),
        actions=actions_from(description["actions"]),
        deterministic=description["deterministic"],
        rng=np.random.default_rng(seed),
        **{name: arrays[name] for name in ARRAYS},
    )
