"""Tries a constraint out, so that a mistake in it shows before training."""

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.errors import ConstraintError

#: A projection that misses the set by more than this is wrong, not merely rounded.
MISS = 1e-4


def check_constraint(constraint: Constraint, states: Floats) -> None:
    """Raise unless the set has an action in each of `states`, and its methods agree."""
    shape = (len(states), constraint.size)
    actions = np.random.default_rng(0).uniform(constraint.low, constraint.high, shape)
    own = not type(constraint).__module__.startswith("tightrope.")
    try:
        excess = np.asarray(constraint.excess(actions, states))
        if excess.shape[:1] != shape[:1] or excess.ndim > 2 or excess.dtype == bool:
            raise ConstraintError(
                "excess() must return a number, or a row of numbers, for each action: at most 0 "
                f"if it is feasible. For actions of shape {shape} it gave {excess.dtype} of shape "
                f"{excess.shape}"
            )
        if own and constraint.projects_exactly:
            _check_points("project", constraint.project(actions, states), constraint, states, MISS)
        executed = constraint.enforce(actions, states)[0].reshape(shape)
        if own and type(constraint).maximise is not Constraint.maximise:
            _check_maximiser(
                constraint, actions - (constraint.low + constraint.high) / 2, executed, states
            )
        if own and (centres := constraint.centre(states)) is not None:
            _check_points("centre", centres, constraint, states, -np.finfo(float).tiny)
    except ConstraintError:
        raise
    except Exception as error:
        raise ConstraintError(
            f"on actions of shape {shape} and states of shape {states.shape}, it raised "
            f"{type(error).__name__}: {error}"
        ) from error


def _check_maximiser(
    constraint: Constraint, directions: Floats, feasible: Floats, states: Floats
) -> None:
    best = constraint.maximise(directions, states)
    _check_points("maximise", best, constraint, states, MISS)
    shortfall = ((feasible - best) * directions).sum(axis=1) / (directions**2).sum(axis=1)
    if shortfall.max() > MISS:
        row = shortfall.argmax()
        raise ConstraintError(
            f"maximise() gave {best[row].tolist()}, but {feasible[row].tolist()} is feasible and "
            f"further along {directions[row].tolist()}"
        )


def _check_points(
    method: str, points: Floats, constraint: Constraint, states: Floats, most: float
) -> None:
    shape = (len(states), constraint.size)
    if np.shape(points) != shape:
        raise ConstraintError(f"{method}() gave shape {np.shape(points)}, and must give {shape}")
    overshoot = constraint.overshoot(points, states)
    if overshoot.max() > most:
        raise ConstraintError(
            f"{method}() gave {points[overshoot.argmax()].tolist()}, which is not inside the "
            f"feasible set and the action space (excess {overshoot.max():.3g})"
        )
