"""Searches that need only a constraint's `excess`, for sets that have no formula."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tightrope.envs.constraints.base import Constraint

type Floats = NDArray[np.float64]

#: How many fixed points of the action space are tried; more only if none of them is feasible.
FEW_CANDIDATES, MANY_CANDIDATES = 512, 32_768
BISECTIONS = 44
#: A set with no width in some direction counts as this wide, so that gauges stay finite.
NO_ROOM = 1e-12
SOLVER_OPTIONS = {"maxiter": 50, "ftol": 1e-12}


def project(constraint: Constraint, actions: Floats, states: Floats) -> Floats:
    """Start from the nearest inner point that is known, and let SLSQP move it nearer."""
    nearest = actions.copy()
    rows = (constraint.overshoot(actions, states) > 0).nonzero()[0]
    for row, start in zip(rows, constraint.inner_points(actions[rows], states[rows]), strict=True):
        nearest[row] = _solve(constraint, actions[row], start, states[row])
    return nearest


def inner_points(constraint: Constraint, near: Floats, states: Floats) -> Floats:
    """For each row, the nearest feasible candidate, or else the least infeasible point found."""
    found, earlier = np.empty_like(near), near[:0]
    for row, (target, state) in enumerate(zip(near, states, strict=True)):
        earlier = _search(constraint, state, earlier) if len(state) else _search_once(constraint)
        found[row] = earlier[((earlier - target) ** 2).sum(axis=1).argmin()]
    return found


def _search(constraint: Constraint, state: Floats, earlier: Floats) -> Floats:
    """Points inside the set. Those of an `earlier` state often spare the long search."""
    for count in (FEW_CANDIDATES, None, MANY_CANDIDATES):
        width = constraint.high - constraint.low
        points = constraint.low + width * _unit(count, constraint.size) if count else earlier
        if len(points):
            overshoot = constraint.overshoot(
                points, np.broadcast_to(state, (len(points), len(state)))
            )
            if len(inside := points[overshoot < 0]):
                return inside
    return _deepest(constraint, points[overshoot.argmin()], state)[None]


@lru_cache(8)
def _search_once(constraint: Constraint) -> Floats:
    return _search(constraint, np.empty(0), np.empty((0, constraint.size)))


def gauge(constraint: Constraint, directions: Floats, centres: Floats, states: Floats) -> Floats:
    """Bisect each ray between its centre and the side of the action space."""
    to_side = box_gauge(directions, centres - constraint.low, constraint.high - centres)
    rays = directions / to_side[:, None]
    inside = np.zeros(len(rays))
    for halving in range(1, BISECTIONS + 1):
        trial = inside + 0.5**halving
        feasible = constraint.overshoot(centres + trial[:, None] * rays, states) <= 0
        inside = np.where(feasible, trial, inside)
    return to_side / np.maximum(inside, 0.5**BISECTIONS)


def box_gauge(directions: Floats, below: Floats, above: Floats) -> Floats:
    """The gauge of a box that reaches `below` and `above` from the centre. Never quite 0."""
    shares = np.maximum(
        directions / np.maximum(above, NO_ROOM), -directions / np.maximum(below, NO_ROOM)
    )
    return np.maximum(shares.max(axis=1), 1e-100)


def _solve(constraint: Constraint, target: Floats, start: Floats, state: Floats) -> Floats:
    from scipy.optimize import minimize

    scale = max(float(np.linalg.norm(start - target)), 1e-3)
    solved = minimize(
        lambda point: (((point - target) ** 2).sum() / (2 * scale), (point - target) / scale),
        start,
        jac=True,
        method="SLSQP",
        bounds=list(zip(constraint.low, constraint.high, strict=True)),
        constraints={"type": "ineq", "fun": lambda point: -_excess(constraint, point, state)},
        options=SOLVER_OPTIONS,
    ).x
    nearer = np.linalg.norm(solved - target) <= np.linalg.norm(start - target)
    return solved if nearer or constraint.violation(start[None], state[None])[0] else start


def _deepest(constraint: Constraint, start: Floats, state: Floats) -> Floats:
    """Minimise t subject to excess ≤ t, over (action, t)."""
    from scipy.optimize import minimize

    bounds: list[Any] = [*zip(constraint.low, constraint.high, strict=True), (None, None)]
    return minimize(
        lambda both: both[-1],
        np.append(start, _excess(constraint, start, state).max()),
        method="SLSQP",
        bounds=bounds,
        constraints={"type": "ineq", "fun": lambda b: b[-1] - _excess(constraint, b[:-1], state)},
        options=SOLVER_OPTIONS,
    ).x[:-1]


def _excess(constraint: Constraint, action: Floats, state: Floats) -> Floats:
    return np.asarray(constraint.excess(action[None], state[None]), np.float64).ravel()


@cache
def offsets(count: int, size: int) -> Floats:
    """Fixed random points, within 1 of 0 in each entry at first, and then slowly further."""
    return (2 * _unit(count, size) - 1) * np.arange(1, count + 1)[:, None] ** 0.25


@cache
def _unit(count: int, size: int) -> Floats:
    return np.random.default_rng(0).random((size, count)).T
