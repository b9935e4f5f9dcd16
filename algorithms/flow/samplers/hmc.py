"""Hamiltonian Monte Carlo on a flat density: straight paths that reflect at the boundary.

A step that lands outside is reflected there and tried once more, and is reversed if that fails too
(Skilling's Galilean Monte Carlo). The move is reversible and keeps volume, so it leaves the uniform
distribution exactly as it is, however rough the normals are.
"""

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.errors import SamplingError

CHAINS_AT_ONCE = 4096
STEPS_PER_PATH = 6
#: A path's step length is drawn between these, in standard deviations of the set.
STEP_LENGTHS = (0.2, 2.0)
#: The set's shape is learned from this many chains for each entry, in rounds of a few paths.
SCOUTS_PER_ENTRY, PATHS_PER_ROUND, MAX_ROUNDS = 64, 8, 60
#: It is known once a round widens the chains by less than this factor in every direction.
SETTLED = 1.15


def sample(constraint: Constraint, states: Floats, rng: np.random.Generator) -> Floats:
    """One action for each state, each from the end of a long run of a chain."""
    scouted = rng.integers(len(states), size=SCOUTS_PER_ENTRY * (constraint.size + 4))
    chains = _Chains(constraint, states[scouted], rng)
    shape, ends = _shape(chains), []
    for block in np.split(states, range(CHAINS_AT_ONCE, len(states), CHAINS_AT_ONCE)):
        earlier, chains = chains.points, _Chains(constraint, block, rng)
        if not constraint.observed:
            # The set is the same, so go on from points that have already spread into its corners.
            chains.points[:] = earlier[np.arange(len(block)) % len(earlier)]
        chains.run(shape, paths=24 + 4 * constraint.size)
        ends.append(chains.points)
    return np.concatenate(ends)


class _Chains:
    """A velocity v moves a point by widths·(shape @ v), with the widths of its state's bounds."""

    def __init__(self, constraint: Constraint, states: Floats, rng: np.random.Generator) -> None:
        self._constraint, self._states, self._rng = constraint, np.asfortranarray(states), rng
        low, high = self._low, self._high = constraint.bounds(states)
        self.widths = np.asfortranarray(np.maximum(high - low, 1e-300))
        self.points = np.array(constraint.inner_points(rng.uniform(low, high), states), order="F")

    def fitting(self, length: float) -> float:
        """The share of random steps of that length which stay in the set."""
        steps = length * self.widths * self._rng.standard_normal(self.points.shape)
        return (self._constraint.overshoot(self.points + steps, self._states) <= 0).mean()

    def run(self, shape: Floats, paths: int) -> None:
        (count, size), (shortest, longest) = self.points.shape, np.log(STEP_LENGTHS)
        for _ in range(paths):
            # A jump to a uniform draw, if that is feasible, also keeps the distribution. It shares
            # the chains fairly among the parts of a set that is not connected.
            draws = self._rng.uniform(self._low, self._high)
            inside = self._constraint.overshoot(draws, self._states) <= 0
            np.copyto(self.points, draws, where=inside[:, None])
            lengths = np.exp(self._rng.uniform(shortest, longest, count)) / np.sqrt(size)
            velocities = (lengths * self._rng.standard_normal((size, count))).T
            for _ in range(STEPS_PER_PATH):
                self._step(shape, velocities)

    def _step(self, shape: Floats, velocities: Floats) -> None:
        """Move the points and turn `velocities`, in place."""
        overshoot_of = self._constraint.overshoot
        ahead = self.points + self.widths * (shape @ velocities.T).T
        overshoot = overshoot_of(ahead, self._states)
        np.copyto(self.points, ahead, where=(overshoot <= 0)[:, None])
        rows = (overshoot > 0).nonzero()[0]
        if not len(rows):
            return
        outside, velocity, widths, states = (
            array.T.take(rows, axis=1).T for array in (ahead, velocities, self.widths, self._states)
        )
        normals = np.empty_like(outside)
        for axis, nudge in enumerate(1e-4 * shape.T):
            normals[:, axis] = overshoot_of(outside + nudge * widths, states) - overshoot[rows]
        along = (velocity * normals).sum(axis=1) / np.maximum((normals**2).sum(axis=1), 1e-300)
        reflected = velocity - 2 * along[:, None] * normals
        beyond = outside + widths * (shape @ reflected.T).T
        returned = overshoot_of(beyond, states) <= 0
        self.points[rows[returned]] = beyond[returned]
        velocities[rows] = np.where(returned[:, None], reflected, -velocity)


def _shape(scouts: _Chains) -> Floats:
    """A square root of the set's covariance. Steps of that shape cross a thin, slanted set."""
    length = next((own for own in 0.5 ** np.arange(2, 50) if scouts.fitting(own) > 0.5), 1e-15)
    shape, starts = length * np.eye(scouts.points.shape[1]), scouts.points.copy()
    for _ in range(MAX_ROUNDS):
        scouts.run(shape, PATHS_PER_ROUND)
        moved = np.linalg.solve(shape, ((scouts.points - starts) / scouts.widths).T)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(moved)))
        growth = np.sqrt(np.maximum(variances, 1e-4))
        shape = shape @ (axes * growth)
        if growth.max() < SETTLED and growth.min() > 0.5:
            return shape
    raise SamplingError("the feasible set is too thin for Hamiltonian Monte Carlo to cross it")
