"""The interface of an action constraint, and all that follows from its `excess`.

Everything is batched and in float64. `actions` is (batch, size), and `states` is
(batch, len(observed)): the entries of each observation that the constraint depends on.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tightrope.envs.constraints import numerical
from tightrope.envs.errors import ConstraintError

type Floats = NDArray[np.float64]

#: An action is feasible if it exceeds no bound by more than this.
TOLERANCE = 1e-6
#: The nearest point to one this many widths of the action space away is the furthest that way.
FAR = 1e7
#: How many of a point's neighbours are tried when rounding makes it infeasible.
FEW_NEIGHBOURS, MANY_NEIGHBOURS = 64, 8192
#: The shares of the way to an inner point that are tried after those.
RETREATS = 8.0 ** np.arange(-8, 1)


class Constraint(ABC):
    """A feasible set within the action space. A subclass needs only `excess`."""

    #: Indices into the flattened observation.
    observed: Sequence[int] = ()
    #: Whether only whole numbers are feasible.
    integer = False

    #: The action space's bounds, flattened. These three are set before `prepare` is called.
    low: Floats
    high: Floats
    size: int
    #: Plain data from which the constraint can be built again, and the user's files behind it.
    description: dict[str, Any]
    code: dict[str, bytes]

    def prepare(self) -> None:
        """Check the settings against the action space."""
        return

    @abstractmethod
    def excess(self, actions: Floats, states: Floats) -> Floats:
        """Shape (batch,) or (batch, conditions): how far each is broken, and ≤ 0 where it holds."""

    def project(self, actions: Floats, states: Floats) -> Floats:
        """The nearest feasible actions. By default a solver finds a local answer, row by row."""
        return numerical.project(self, actions, states)

    def centre(self, states: Floats) -> Floats | None:
        """For a convex set, a point strictly inside it in each state. It allows a gauge flow."""
        return None

    @property
    def projects_exactly(self) -> bool:
        return type(self).project is not Constraint.project

    def maximise(self, directions: Floats, states: Floats) -> Floats:
        """The feasible actions c with the largest ⟨c, direction⟩, to 1e-7 of the space's width."""
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        reach = FAR * np.linalg.norm(self.high - self.low)
        far = (self.low + self.high) / 2 + reach * (directions / np.where(lengths > 0, lengths, 1))
        # The second projection removes the rounding that so long a way leaves.
        return self.project(self.project(far, states), states)

    def project_relaxed(self, actions: Floats, states: Floats) -> Floats:
        """The projection without any rounding to whole numbers, which has no gradient."""
        return self.project(actions, states)

    def bounds(self, states: Floats) -> tuple[Floats, Floats]:
        """A box around the set in each state. Samplers are faster the tighter it is."""
        shape = (len(states), self.size)
        return np.broadcast_to(self.low, shape), np.broadcast_to(self.high, shape)

    def gauge(self, directions: Floats, centres: Floats, states: Floats) -> Floats:
        """Shape (batch,): the γ that puts centre + direction / γ on the boundary."""
        return numerical.gauge(self, directions, centres, states)

    @property
    def free(self) -> int:
        """How many leading entries of an action decide the rest."""
        return self.size

    def complete(self, leading: Floats) -> Floats:
        """Whole actions from their `free` entries."""
        return leading

    def states_of(self, observations: NDArray[Any]) -> Floats:
        flat = observations.reshape(len(observations), int(np.prod(observations.shape[1:])))
        return flat[:, list(self.observed)].astype(np.float64, copy=False)

    def overshoot(self, actions: Floats, states: Floats) -> Floats:
        """Shape (batch,): the largest excess, over the action space's bounds too."""
        if not len(actions):
            return np.empty(0)
        own = np.asarray(self.excess(actions, states), np.float64)
        outside = np.maximum(self.low - actions, actions - self.high).max(axis=1)
        worst = np.maximum(own if own.ndim == 1 else own.max(axis=1), outside)
        return np.where(np.isnan(worst), np.inf, worst)

    def violation(self, actions: ArrayLike, states: Floats) -> Floats:
        """Shape (batch,): the overshoot of an infeasible action, and 0 for a feasible one."""
        worst = self.overshoot(np.asarray(actions, np.float64), states)
        return np.where(worst > TOLERANCE, worst, 0.0)

    def enforce(self, proposed: ArrayLike, states: Floats) -> tuple[NDArray[Any], Floats]:
        """What to execute, in the action space's shape and type, and each proposal's violation."""
        actions = np.asarray(proposed, np.float64).reshape(len(states), self.size)
        if not (np.isfinite(actions).all() and np.isfinite(states).all()):
            raise ConstraintError("NaN or infinity in an action, or in the state that limits it")
        with np.errstate(all="ignore"):
            violation = self.violation(actions, states)
            executed, wrong = self._rounded(actions), violation > 0
            if not np.array_equal(executed, actions):
                wrong |= self.violation(executed, states) > 0
            if wrong.any():
                nearest = self.project(actions[wrong], states[wrong])
                executed[wrong] = self._feasible_near(np.nan_to_num(nearest), states[wrong])
        return executed.reshape(len(states), *self.description["shape"]), violation

    def representable(self, actions: Floats, states: Floats) -> Floats:
        """Feasible actions rounded so that they stay feasible. The others are left as they are."""
        rounded, fine = actions.copy(), self.violation(actions, states) == 0
        rounded[fine] = self._feasible_near(actions[fine], states[fine])
        return rounded

    def whole(self, actions: Floats, states: Floats) -> Floats:
        """For whole numbers: the projection of each action that misses the set only by rounding."""
        near = np.abs(self.project_relaxed(actions, states) - actions).sum(axis=1) <= 0.5
        return np.where(near[:, None], self.project(actions, states), actions)

    def inner_points(self, near: Floats, states: Floats) -> Floats:
        """Points inside the set, and not on its boundary unless it has no inside."""
        centres = self.centre(states)
        return numerical.inner_points(self, near, states) if centres is None else centres

    def _rounded(self, actions: Floats) -> NDArray[Any]:
        inside = np.minimum(np.maximum(actions, self.low), self.high)
        return (np.rint(inside) if self.integer else inside).astype(self.description["dtype"])

    def _feasible_near(self, points: Floats, states: Floats) -> NDArray[Any]:
        """Round `points`, and repair those that this leaves outside the set."""
        rounded = self._rounded(points)
        for row in self.violation(rounded, states).nonzero()[0]:
            rounded[row] = self._repaired(points[row], states[row])
        return rounded

    def _repaired(self, point: Floats, state: Floats) -> NDArray[Any]:
        missed = self.violation(point[None], state[None])[0] > 0
        for candidates in self._candidates(point, state, missed):
            rounded = self._rounded(candidates)
            feasible = self.violation(rounded, np.tile(state, (len(rounded), 1))) == 0
            if feasible.any():
                return rounded[feasible.argmax()]
        where = f" when the observed values are {state.tolist()}" if self.observed else ""
        if missed:
            raise ConstraintError(
                "the feasible set is empty: no action in the action space meets the "
                f"constraint{where}"
            )
        raise ConstraintError(
            f"{self.description['dtype']} is too coarse to meet the constraint within "
            f"{TOLERANCE:g} near {point.tolist()}{where}. Give the action space the dtype float64"
        )

    def _candidates(self, point: Floats, state: Floats, missed: bool) -> Iterator[Floats]:
        """Neighbours in the action space's type, then points inwards: far only after a miss."""
        spacing = np.spacing(np.abs(point).astype(self.description["dtype"]))
        yield point + spacing * numerical.offsets(FEW_NEIGHBOURS, self.size)
        if not missed:
            # On an equality, the finely spaced entries can make up for the coarse ones.
            yield point + spacing.max() * numerical.offsets(MANY_NEIGHBOURS, self.size)
        shares = (RETREATS if missed else RETREATS[RETREATS < 1e-3])[:, None]
        yield (1 - shares) * point + shares * self.inner_points(point[None], state[None])
