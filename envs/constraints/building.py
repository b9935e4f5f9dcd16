"""Builds a constraint from the `constraint` key of a study file, or from its description."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from tightrope.envs import user_code
from tightrope.envs.constraints.allocation import Allocation
from tightrope.envs.constraints.base import Constraint
from tightrope.envs.constraints.budgets import Ball, PositivePower, WeightedL1
from tightrope.envs.constraints.own import adopt
from tightrope.envs.constraints.polytopes import Box, Linear
from tightrope.envs.constraints.states import UNBOUNDED, state_range
from tightrope.envs.errors import ConstraintError, did_you_mean

CONSTRAINTS: dict[str, type[Constraint]] = {
    "box": Box,
    "ball": Ball,
    "weighted_l1": WeightedL1,
    "positive_power": PositivePower,
    "linear": Linear,
    "allocation": Allocation,
}


def attach(
    settings: Mapping[str, Any], action_space: gym.Space[Any], observation_space: gym.spaces.Box
) -> Constraint:
    """The constraint that `settings` gives to an environment with these spaces."""
    if isinstance(action_space, gym.spaces.MultiDiscrete):
        start, counts = action_space.start, action_space.nvec
        action_space = gym.spaces.Box(start, start + counts - 1, dtype=start.dtype.type)
    if not isinstance(action_space, gym.spaces.Box):
        raise ConstraintError(f"needs a Box of actions, but the environment has {action_space}")
    low, high = (bound.astype(float).ravel() for bound in (action_space.low, action_space.high))
    if not (np.abs([low, high]) < UNBOUNDED).all():
        raise ConstraintError(f"needs an action space with finite bounds, not {action_space}")
    arguments = {key: value for key, value in settings.items() if value is not None}
    states = arguments.pop("states", None)
    constraint = rebuild(
        {
            "type": arguments.pop("type", None),
            "arguments": arguments,
            "low": low.tolist(),
            "high": high.tolist(),
            "shape": list(action_space.shape),
            "dtype": str(action_space.dtype),
        }
    )
    if not constraint.integer and not np.issubdtype(action_space.low.dtype, np.floating):
        raise ConstraintError(f"only an allocation fits whole-number actions, as in {action_space}")
    entries = observation_space.low.size
    for index in constraint.observed:
        if not -entries <= index < entries:
            raise ConstraintError(
                f"reads entry {index} of an observation that has {entries} values"
            )
    constraint.description["states"] = state_range(states, constraint, observation_space)
    return constraint


def rebuild(description: dict[str, Any]) -> Constraint:
    """The constraint that has this `description`. One of the user's own is imported."""
    name = description["type"]
    kind = _class_named(name)
    _check_arguments(name, kind, description["arguments"])
    try:
        constraint = kind(**deepcopy(description["arguments"]))
        if name not in CONSTRAINTS:
            adopt(constraint)
        constraint.description = description
        constraint.code = {} if name in CONSTRAINTS else user_code.files_behind(name)
        constraint.low, constraint.high = (np.array(description[end]) for end in ("low", "high"))
        constraint.size = len(constraint.low)
        constraint.prepare()
    except ConstraintError:
        raise
    except Exception as error:
        raise ConstraintError(f"{name} raised {type(error).__name__}: {error}") from error
    return constraint


def _class_named(name: Any) -> type[Constraint]:
    if isinstance(name, str) and name in CONSTRAINTS:
        return CONSTRAINTS[name]
    if not (isinstance(name, str) and user_code.names_an_object(name)):
        problem = "type is required." if name is None else f"unknown type '{name}'."
        known = f" Use {', '.join(CONSTRAINTS)} or file.py:Class."
        raise ConstraintError(problem + ((name and did_you_mean(name, CONSTRAINTS)) or known))
    try:
        found = user_code.load(name)
    except Exception as error:
        raise ConstraintError(f"{type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Constraint)):
        raise ConstraintError(f"{name} is not a subclass of tightrope.envs.Constraint")
    if inspect.isabstract(found):
        raise ConstraintError(f"{name} must define excess(self, actions, states)")
    return found


def _check_arguments(name: str, kind: type[Constraint], arguments: dict[str, Any]) -> None:
    signature = user_code.signature(kind)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        known = [*signature.parameters, "states"]
        for key in arguments:
            if key not in known:
                hint = did_you_mean(key, known) or f" Known: {', '.join(known)}."
                raise ConstraintError(f"{name} takes no key '{key}'.{hint}") from None
        raise ConstraintError(f"{name} is {error}") from None
