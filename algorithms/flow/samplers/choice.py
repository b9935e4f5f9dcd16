"""Draws (state, action) pairs with the sampler that is asked for, or the one that fits."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from tightrope.algorithms.flow.samplers import hmc, psdd, rejection
from tightrope.envs.constraints.allocation import Allocation
from tightrope.envs.constraints.base import TOLERANCE, Constraint, Floats
from tightrope.envs.constraints.states import sample_states
from tightrope.envs.errors import ConstraintError, SamplingError

Sampler = Literal["auto", "rejection", "hmc", "psdd"]
SAMPLERS: dict[str, Callable[[Any, Floats, np.random.Generator], Floats]] = {
    "rejection": rejection.sample,
    "hmc": hmc.sample,
    "psdd": psdd.sample,
}
#: This many of the states are first checked for having a feasible action at all.
CHECKED_STATES = 256
#: A set that is thinner than this share of the action space counts as flat.
THINNEST = 1e-9


class Pairs(NamedTuple):
    """States from the constraint's range, each with an action that is uniform in its set."""

    states: Floats
    actions: Floats


def sample_pairs(
    constraint: Constraint, count: int, rng: np.random.Generator, sampler: Sampler = "auto"
) -> Pairs:
    states = sample_states(constraint, count, rng)
    return Pairs(states, sample_actions(constraint, states, rng, sampler))


def sample_actions(
    constraint: Constraint, states: Floats, rng: np.random.Generator, sampler: Sampler = "auto"
) -> Floats:
    """`auto` is the PSDD for an allocation, and then rejection. Otherwise rejection, then HMC."""
    if sampler == ("hmc" if constraint.integer else "psdd"):
        kind = "whole-number" if constraint.integer else "continuous"
        raise ConstraintError(f"flow_sampler {sampler} cannot sample {kind} actions. Use auto")
    require_room(constraint, states)
    order = ("psdd", "rejection") if isinstance(constraint, Allocation) else ("rejection", "hmc")
    reasons = []
    for name in order if sampler == "auto" else (sampler,):
        try:
            actions = SAMPLERS[name](constraint, states, rng)
            break
        except SamplingError as error:
            reasons.append(str(error))
    else:
        raise ConstraintError(
            ", and ".join(reasons) + ". Try flow_sampler: auto" * (sampler != "auto")
        )
    if (wrong := constraint.violation(actions, states)).any():
        raise _empty_in(states[wrong.argmax()])
    return actions


def require_room(constraint: Constraint, states: Floats) -> None:
    """Raise if the set is flat, or empty: by its bounds in any state, or at all in the first."""
    states = states if constraint.observed else states[:1]
    low, high = constraint.bounds(states)
    if (reversed_bounds := (low > high).any(axis=1)).any():
        raise _empty_in(states[reversed_bounds.argmax()])
    if constraint.integer:
        return
    states = states[:CHECKED_STATES]
    middle = np.tile((constraint.low + constraint.high) / 2, (len(states), 1))
    depth = -constraint.overshoot(constraint.inner_points(middle, states), states)
    if depth.min() < -TOLERANCE:
        raise _empty_in(states[depth.argmin()])
    if np.median(depth) < THINNEST * (constraint.high - constraint.low).min() or not depth.any():
        raise ConstraintError(
            "the feasible set has no volume, so no flow can map a cube onto it. Drop an action "
            "that the others decide, or use ddpg_projection"
        )


def _empty_in(state: Floats) -> ConstraintError:
    return ConstraintError(
        f"the feasible set is empty when the observed values are {state.tolist()}, which is within "
        "the range that a flow trains on. Narrow constraint.states"
    )
