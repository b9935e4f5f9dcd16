"""The states that a flow is trained and scored on."""

from typing import Any

import gymnasium as gym
import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.constraints.values import numbers, require_size
from tightrope.envs.errors import ConstraintError

#: Environments write a bound this large to mean that there is none.
UNBOUNDED = 1e30


def state_range(given: Any, constraint: Constraint, space: gym.spaces.Box) -> Any:
    """`given` with a value for each observed entry. By default, the observation space's bounds."""
    observed = list(constraint.observed)
    if given is None:
        low, high = (bound.ravel()[observed].astype(float) for bound in (space.low, space.high))
        bounded = (np.abs([low, high]) < UNBOUNDED).all()
        return {"low": low.tolist(), "high": high.tolist()} if bounded else None
    forms = ({"low", "high"}, {"std"}, {"mean", "std"})
    if not isinstance(given, dict) or set(given) not in forms:
        raise ConstraintError(f"states takes {{low, high}} or {{mean, std}}, not {given!r}")
    if not observed:
        raise ConstraintError("states has no effect, since the constraint reads no observation")
    full = {}
    for key, own in ({"mean": 0} | given if "std" in given else given).items():
        values = numbers(f"states.{key}", own)
        require_size(f"states.{key}", len(values), len(observed), "the list of observed entries")
        full[key] = np.broadcast_to(values, len(observed))
    if (full["std"] < 0 if "std" in full else full["low"] > full["high"]).any():
        raise ConstraintError(f"states has a reversed range or a negative std: {given}")
    return {key: values.tolist() for key, values in full.items()}


def sample_states(constraint: Constraint, count: int, rng: np.random.Generator) -> Floats:
    """Shape (count, observed): independent entries, uniform or normal."""
    spread, shape = constraint.description["states"], (count, len(constraint.observed))
    if spread is None:
        raise ConstraintError(
            "a flow needs the range of the observed entries, and the observation space does not "
            "bound them. Add states: {low: …, high: …} or states: {std: …}"
        )
    if "std" in spread:
        return rng.normal(spread["mean"], spread["std"], shape)
    return rng.uniform(spread["low"], spread["high"], shape)
