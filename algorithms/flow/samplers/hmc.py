"""Hamiltonian Monte Carlo on a flat density: straight paths that reflect at the boundary.

A step that lands outside is reflected there and tried once more, and is reversed if that fails too
(Skilling's Galilean Monte Carlo). The move is reversible and keeps volume, so it leaves the uniform
distribution exactly as it is, however rough the normals are.
"""

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats

CHAINS_AT_ONCE = 4096
STEPS_PER_PATH = 6
#: A path's step length is drawn between these shares of the set's extent.
STEP_LENGTHS = (0.05, 1.5)
EXTENT_HALVINGS = 24


def sample(constraint: Constraint, states: Floats, rng: np.random.Generator) -> Floats:
    """One action for each state, each from the end of a chain of its own."""
    blocks = np.split(states, range(CHAINS_AT_ONCE, len(states), CHAINS_AT_ONCE))
    return np.concatenate([_chains(constraint, np.asfortranarray(own), rng) for own in blocks])


def _chains(constraint: Constraint, states: Floats, rng: np.random.Generator) -> Floats:
    low, high = constraint.bounds(states)
    points = np.array(constraint.inner_points(rng.uniform(low, high), states), order="F")
    scales = np.asfortranarray(high - low) / np.sqrt(constraint.size)
    # A set may be far smaller than its bounds. Its extent is where half of the steps still fit.
    extent = 1.0
    for _ in range(EXTENT_HALVINGS):
        steps = extent * scales * rng.standard_normal(points.shape)
        if (constraint.overshoot(points + steps / 4, states) <= 0).mean() > 0.5:
            break
        extent /= 2
    shortest, longest = np.log([STEP_LENGTHS[0] * extent, STEP_LENGTHS[1]])
    for path in range(24 + 3 * constraint.size):
        # A jump to a uniform draw, if that is feasible, also keeps the distribution. It shares the
        # chains fairly among the parts of a set that is not connected.
        draws = rng.uniform(low, high)
        np.copyto(points, draws, where=(constraint.overshoot(draws, states) <= 0)[:, None])
        most = longest if path % 2 else np.log(extent)
        lengths = np.exp(rng.uniform(shortest, most, len(states)))
        velocities = (lengths * rng.standard_normal(points.shape[::-1])).T
        for _ in range(STEPS_PER_PATH):
            _step(constraint, points, velocities, scales, states)
    return points


def _step(
    constraint: Constraint, points: Floats, velocities: Floats, scales: Floats, states: Floats
) -> None:
    """Move `points` and turn `velocities`, which are in units of `scales`, in place."""
    ahead = points + scales * velocities
    overshoot = constraint.overshoot(ahead, states)
    np.copyto(points, ahead, where=(overshoot <= 0)[:, None])
    rows = (overshoot > 0).nonzero()[0]
    if not len(rows):
        return
    outside, velocity, scale, own = (
        array.T.take(rows, axis=1).T for array in (ahead, velocities, scales, states)
    )
    normals = np.empty_like(outside)
    for axis, nudge in enumerate(1e-6 * np.eye(constraint.size)):
        normals[:, axis] = constraint.overshoot(outside + nudge * scale, own) - overshoot[rows]
    along = (velocity * normals).sum(axis=1) / np.maximum((normals**2).sum(axis=1), 1e-300)
    reflected = velocity - 2 * along[:, None] * normals
    beyond = outside + scale * reflected
    returned = constraint.overshoot(beyond, own) <= 0
    points[rows[returned]] = beyond[returned]
    velocities[rows] = np.where(returned[:, None], reflected, -velocity)
