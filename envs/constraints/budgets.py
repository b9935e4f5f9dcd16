"""Sets of the form amount(action − origin) ≤ limit, where the amount grows like a norm."""

from abc import abstractmethod
from typing import Any

import numpy as np

from tightrope.envs.constraints.base import Constraint, Floats
from tightrope.envs.constraints.multiplier import first_within
from tightrope.envs.constraints.numerical import box_gauge
from tightrope.envs.constraints.values import Value


class Budget(Constraint):
    """`amount` is convex, and doubles when its argument does."""

    limit: Value
    origin: Value

    @abstractmethod
    def amount(self, offsets: Floats, states: Floats) -> Floats:
        """Shape (batch,)."""

    @abstractmethod
    def rates(self, signs: Floats | int, states: Floats) -> Floats | float:
        """The amount for a step of 1 in each entry alone, in the direction of its sign."""

    def prepare(self) -> None:
        self.limit.require_one()
        self.origin.require_size(self.size)
        origin = self.origin.constant
        self._origin_inside = origin is not None and bool(
            ((self.low < origin) & (origin < self.high)).all()
        )

    def excess(self, actions: Floats, states: Floats) -> Floats:
        return self.amount(actions - self.origin.of(states), states) - self.limit.of(states)[:, 0]

    def centre(self, states: Floats) -> Floats:
        cheapest = np.zeros((len(states), self.size)) + self.origin.of(states)
        if self._origin_inside:
            return cheapest
        # Go towards the middle of the action space, for at most half of what is left to spend.
        cheapest = cheapest.clip(self.low, self.high)
        inwards = (self.low + self.high) / 2 - cheapest
        left = np.maximum(-Budget.excess(self, cheapest, states), 1e-300)
        share = left / np.maximum(2 * self.amount(inwards, states), left)
        return cheapest + share[:, None] * inwards

    def gauge(self, directions: Floats, centres: Floats, states: Floats) -> Floats:
        if not self._origin_inside:
            return super().gauge(directions, centres, states)
        own = self.amount(directions, states) / np.maximum(self.limit.of(states)[:, 0], 1e-100)
        origin = self.origin.of(states)
        return np.maximum(own, box_gauge(directions, origin - self.low, self.high - origin))

    def bounds(self, states: Floats) -> tuple[Floats, Floats]:
        """No entry can use more than the whole limit."""
        low, high = super().bounds(states)
        limit, origin = self.limit.of(states), self.origin.of(states)
        down, up = (limit / np.maximum(self.rates(sign, states), 1e-100) for sign in (-1, 1))
        return np.maximum(low, origin - down), np.minimum(high, origin + up)


class Ball(Budget):
    """‖a − centre‖ ≤ radius."""

    def __init__(self, radius: Any, centre: Any = 0) -> None:
        self.limit = Value("radius", radius, self)
        self.origin = Value("centre", centre, self)

    def amount(self, offsets: Floats, states: Floats) -> Floats:
        return np.sqrt((offsets * offsets).sum(axis=1))

    def rates(self, signs: Floats | int, states: Floats) -> float:
        return 1.0

    def excess(self, actions: Floats, states: Floats) -> Floats:
        """‖a − centre‖ − radius, or ‖a − centre‖² − radius² if more. The tolerance bounds both."""
        over = super().excess(actions, states)
        return over * np.maximum(1, over + 2 * self.limit.of(states)[:, 0])

    def project(self, actions: Floats, states: Floats) -> Floats:
        """clip(centre + t·(a − centre)). Its squared length is piecewise linear in −t²."""
        origin = self.origin.of(states)
        offsets, low, high = actions - origin, self.low - origin, self.high - origin

        def at(knots: Floats) -> Floats:
            scaled = np.sqrt(-knots)[:, :, None] * offsets[:, None]
            return np.minimum(np.maximum(scaled, low[:, None]), high[:, None])

        divisor = np.where(offsets == 0, np.inf, offsets)
        ends = np.broadcast_to([0.0, 1.0], (len(actions), 2))
        knots = -(np.concatenate([ends, low / divisor, high / divisor], axis=1).clip(0, 1) ** 2)
        squared_limit = self.limit.of(states) ** 2
        solution = first_within(lambda t: (at(t) ** 2).sum(axis=2), knots, squared_limit)
        return origin + at(solution)[:, 0]


class WeightedL1(Budget):
    """Σ |wᵢ·aᵢ| ≤ limit."""

    def __init__(self, limit: Any, weights: Any = 1) -> None:
        self.limit = Value("limit", limit, self)
        self.weights = Value("weights", weights, self)
        self.origin = Value("origin", 0, self)

    def prepare(self) -> None:
        self.weights.require_size(self.size)
        self._cheapest = np.zeros(self.size).clip(self.low, self.high)
        super().prepare()

    def charge(self, products: Floats) -> Floats:
        """What each wᵢ·aᵢ adds to the amount."""
        return np.abs(products)

    def amount(self, offsets: Floats, states: Floats) -> Floats:
        return self.charge(self.weights.of(states) * offsets).sum(axis=1)

    def rates(self, signs: Floats | int, states: Floats) -> Floats:
        return self.charge(self.weights.of(states) * signs)

    def project(self, actions: Floats, states: Floats) -> Floats:
        """Each entry that is charged moves by t·|wᵢ| towards its cheapest value, at most."""
        start = np.minimum(np.maximum(actions, self.low), self.high)
        low, high = np.minimum(start, self._cheapest), np.maximum(start, self._cheapest)
        signs = np.sign(start)
        slopes = signs * self.rates(signs, states)

        def at(knots: Floats) -> Floats:
            moved = actions[:, None] - knots[:, :, None] * slopes[:, None]
            return moved.clip(low[:, None], high[:, None], out=moved)

        def used(knots: Floats) -> Floats:
            return np.einsum("bke,be->bk", at(knots), slopes)

        divisor = np.where(slopes == 0, np.inf, slopes)
        stops = [np.zeros((len(actions), 1)), (actions - low) / divisor, (actions - high) / divisor]
        knots = np.maximum(np.concatenate(stops, axis=1), 0)
        return at(first_within(used, knots, self.limit.of(states)))[:, 0]

    def maximise(self, directions: Floats, states: Floats) -> Floats:
        """From the cheapest action, spend the limit on the entries that gain most for it."""
        moves = (np.where(directions > 0, self.high, self.low) - self._cheapest) * (directions != 0)
        prices = np.abs(moves) * self.rates(np.sign(moves), states)
        order = np.argsort(prices / np.maximum(moves * directions, 1e-100), axis=1)
        rows, spent = np.arange(len(moves))[:, None], np.empty_like(prices)
        spent[rows, order] = prices[rows, order].cumsum(axis=1)
        left = -self.excess(self._cheapest[None], states)[:, None]
        unpaid = np.divide(spent - left, prices, out=np.zeros_like(prices), where=prices > 0)
        return self._cheapest + moves * (1 - unpaid.clip(0, 1))


class PositivePower(WeightedL1):
    """Σ max(wᵢ·aᵢ, 0) ≤ limit: braking is free."""

    def charge(self, products: Floats) -> Floats:
        return np.maximum(products, 0)
