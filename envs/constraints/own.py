"""A constraint that the user wrote, made safe against the natural slips."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.errors import ConstraintError

#: Set on every constraint after its constructor has run.
FILLED_IN = ("low", "high", "size", "description", "code")
OVERRIDABLE = ("excess", "project", "centre", "maximise")


def adopt(constraint: Constraint) -> None:
    """Check a new instance, and let its methods edit their arguments."""
    kind = type(constraint)
    hidden = (name for name in vars(constraint) if callable(getattr(Constraint, name, None)))
    for name in (*filter(partial(hasattr, constraint), FILLED_IN), *hidden):
        raise ConstraintError(f"{kind.__name__} sets self.{name}, which Constraint uses. Rename it")
    try:
        constraint.observed = [operator.index(index) for index in constraint.observed]
    except TypeError:
        raise ConstraintError(
            f"{kind.__name__}.observed must be a list of indices, not {constraint.observed!r}"
        ) from None
    for name in OVERRIDABLE:
        if (method := getattr(kind, name)) is not getattr(Constraint, name):
            guard = _only_outside if name == "project" else _on_copies
            setattr(constraint, name, partial(guard, method, constraint))


def _on_copies(method: Callable[..., Any], constraint: Constraint, *arrays: Floats) -> Any:
    return method(constraint, *map(np.array, arrays))


def _only_outside(
    project: Callable[..., Any], constraint: Constraint, actions: Floats, states: Floats
) -> Floats:
    """A feasible action is its own projection, whatever the user's formula would make of it."""
    nearest, outside = actions.copy(), constraint.overshoot(actions, states) > 0
    if outside.any():
        moved = np.asarray(project(constraint, actions[outside], states[outside]))
        if moved.shape != (wanted := (int(outside.sum()), constraint.size)):
            raise ConstraintError(f"project() gave shape {moved.shape}, and must give {wanted}")
        nearest[outside] = moved
    return nearest
