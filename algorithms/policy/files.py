"""A policy as a folder of JSON and safetensors."""

from os import PathLike
from pathlib import Path

import numpy as np

from tightrope.algorithms.flow.files import read_flow, save_flow
from tightrope.algorithms.folders import Arrays, find_part, read_part, write_part
from tightrope.algorithms.maths.distributions import Categorical, Distribution, Gaussian
from tightrope.algorithms.maths.squashing import Squashed
from tightrope.algorithms.policy.actions import actions_from
from tightrope.algorithms.policy.edges import Edges
from tightrope.algorithms.policy.policy import Policy
from tightrope.envs.constraints.files import open_constraint, store_constraint

ARRAYS = ("std", "observation_mean", "observation_scale")
EDGES = [f"edge_{name}" for name in Edges._fields]
DISTRIBUTIONS: dict[str, Distribution] = {"categorical": Categorical, "gaussian": Gaussian}


def save_policy(policy: Policy, folder: str | PathLike[str]) -> None:
    """Write `policy` into `folder`, with its flow and constraint."""
    folder = Path(folder)
    if policy.flow:
        save_flow(policy.flow, folder)
    arrays: Arrays = {f"layer_{depth}": layer for depth, layer in enumerate(policy.layers)}
    arrays |= {name: getattr(policy, name) for name in ARRAYS}
    arrays |= dict(zip(EDGES, policy.edges or (), strict=False))
    description = {
        "layers": len(policy.layers),
        "activation": "relu" if policy.relu else "tanh",
        **_described(policy.distribution),
        "observation_shape": policy.observation_shape,
        "actions": policy.actions.describe(),
        "deterministic": policy.deterministic,
        "constraint": policy.constraint and store_constraint(policy.constraint, folder),
        "flow": policy.flow is not None,
    }
    write_part(folder, "policy", description, arrays)


def _described(distribution: Distribution) -> dict[str, str]:
    if isinstance(distribution, Squashed):
        return {"distribution": "squashed", "heading": distribution.heading}
    return {"distribution": "categorical" if distribution is Categorical else "gaussian"}


def load_policy(
    path: str | PathLike[str], *, seed: int | None = 0, trust_code: bool = False
) -> Policy:
    """Open an export folder, or the `policy` folder in it. `seed` starts the action noise.

    No stored code is run, unless `trust_code` allows an action constraint that the user wrote.
    """
    folder = find_part(path, "policy")
    description, arrays = read_part(folder, "policy")
    constraint = description["constraint"]
    constraint = constraint and open_constraint(constraint, folder, trust_code=trust_code)
    actions = actions_from(description["actions"])
    squashed = Squashed(actions.angles, description.get("heading", "angle"))
    return Policy(
        layers=[arrays[f"layer_{depth}"] for depth in range(description["layers"])],
        relu=description["activation"] == "relu",
        distribution=DISTRIBUTIONS.get(description["distribution"], squashed),
        observation_shape=tuple(description["observation_shape"]),
        edges=Edges(*(arrays[name] for name in EDGES)) if EDGES[0] in arrays else None,
        actions=actions,
        deterministic=description["deterministic"],
        constraint=constraint,
        flow=read_flow(folder, constraint) if description["flow"] else None,
        rng=np.random.default_rng(seed),
        **{name: arrays[name] for name in ARRAYS},
    )
