"""The way from the actor's outputs to the critic. It is all that the four algorithms differ in.

A head takes outputs z in [−1, 1], as columns, and the constraint's states. It returns the actions
for the critic to judge, and the way back from ∂loss/∂actions to ∂loss/∂z for the first of them.
"""

from collections.abc import Callable

import numpy as np

from tightrope.algorithms.flow.flows import Backward
from tightrope.algorithms.maths.arrays import Array, like, to_numpy
from tightrope.algorithms.policy.actions import BoxActions
from tightrope.envs.constraints.base import Constraint, Floats

#: A flow's `push` is one.
Head = Callable[[Array, Floats], tuple[Floats, Backward]]
#: The step of a finite difference, as a share of the action space's half-width.
NUDGE = 1e-6


def plain(box: BoxActions, outputs: Array, states: Floats) -> tuple[Floats, Backward]:
    """a = centre + radius·z, feasible or not."""
    actions = box.centre + box.radius * to_numpy(outputs).T.astype(np.float64)
    return actions, lambda by_actions: like((by_actions * box.radius).T, outputs)


def projected(
    box: BoxActions, constraint: Constraint, outputs: Array, states: Floats
) -> tuple[Floats, Backward]:
    """p = project(a). The gradient loses its part across the boundary wherever a is outside."""
    actions, plain_backward = plain(box, outputs, states)
    nearest = constraint.project_relaxed(actions, states)

    def backward(by_nearest: Floats) -> Array:
        # A projection's Jacobian is symmetric, so one difference along the gradient applies it.
        first = slice(len(by_nearest))
        lengths = np.maximum(np.abs(by_nearest).max(axis=1, keepdims=True), 1e-100)
        step = NUDGE * float(box.radius.max()) / lengths
        nudged = constraint.project_relaxed(actions[first] - step * by_nearest, states[first])
        return plain_backward((nearest[first] - nudged) / step)

    return nearest, backward


def frank_wolfe(
    box: BoxActions, constraint: Constraint, alpha: float, outputs: Array, states: Floats
) -> tuple[Floats, Backward]:
    """NFWPO (Lin et al., 2021): regress a onto p + α·(c − p), where c maximises ⟨c, ∇Q(p)⟩."""
    actions, _ = plain(box, outputs, states)
    nearest = constraint.project_relaxed(actions, states)

    def backward(by_nearest: Floats) -> Array:
        first = slice(len(by_nearest))
        best = constraint.maximise(-by_nearest, states[first])
        reference = nearest[first] + alpha * (best - nearest[first])
        errors = (actions[first] - reference) / np.where(box.radius > 0, box.radius, 1)
        return like(errors.T / len(errors), outputs)

    return nearest, backward
