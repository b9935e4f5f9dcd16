"""Bike sharing: choose how many bikes each station holds before its riders arrive."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import Outcome, RandomStreams, Task
from tightrope.envs.constraints.allocation import apportion
from tightrope.envs.errors import EnvError
from tightrope.envs.settings import as_floats

DISTANCES = np.array(
    [
        [0, 6.699, 1.631, 2.282, 5.862],
        [6.699, 0, 9.984, 5.876, 4.011],
        [1.631, 9.984, 0, 3.362, 3.550],
        [2.282, 5.876, 3.362, 0, 10.010],
        [5.862, 4.011, 3.550, 10.010, 0],
    ]
)
BIKES_PER_STATION = 30
COST_OF_MOVING = 2
MAX_STATIONS = 100


class BikeSharing(Task):
    """Reward is −(lost pickups + overflow + 2 × bikes moved).

    The observation is the last step's demand at each station, the allocation, and the step number.
    """

    max_episode_steps = 100

    def __init__(
        self,
        size: int,
        *,
        stations: int = 5,
        bikes: int | None = None,
        capacity: int = 35,
        demand_low: Any = 5,
        demand_high: Any = 24,
        distances: Any = None,
    ) -> None:
        self.size = size
        n = self._stations = int(_whole("stations", stations, ()))
        if not 2 <= n <= MAX_STATIONS:
            raise EnvError(f"stations must be from 2 to {MAX_STATIONS}, not {n}")
        self.bikes = int(_whole("bikes", BIKES_PER_STATION * n if bikes is None else bikes, ()))
        self._capacity = int(_whole("capacity", capacity, ()))
        if not 0 < self.bikes <= n * self._capacity:
            raise EnvError(
                f"{n} stations with a capacity of {capacity} cannot hold {self.bikes} bikes"
            )
        others = 1 - np.eye(n, dtype=int)
        self._low = others * _whole("demand_low", demand_low, (n, n))
        self._high = others * _whole("demand_high", demand_high, (n, n))
        if (self._low > self._high).any():
            raise EnvError("demand_low is above demand_high")
        if distances is None:
            distances = DISTANCES[:n, :n] if n <= 5 else abs(np.arange(n) - np.arange(n)[:, None])
        apart = np.where(others, _table("distances", distances, (n, n)), np.inf)
        self._neighbours = apart.argsort(axis=1, kind="stable")[:, :-1]

        self.action_space = gym.spaces.Box(0, self._capacity, (n,), np.float32)
        most = np.concatenate([self._high.sum(axis=1), np.full(n, self._capacity), [np.inf]])
        self.observation_space = gym.spaces.Box(np.zeros_like(most), most, dtype=np.float64)
        self._start = apportion(np.full(n, self.bikes / n), self.bikes)
        self._state = np.zeros((size, 2 * n + 1))
        self._streams = RandomStreams(size)

    def reset(self, index: int, seed: int | None) -> None:
        self._streams.of(index, seed)
        self._state[index] = 0
        self._state[index, self._stations : -1] = self._start

    def step(self, actions: NDArray[Any]) -> Outcome:
        n, stock = self._stations, actions.astype(np.float64)
        moved = np.abs(stock - allocation_in(self._state)).sum(axis=1) / 2
        draws = np.array([self._streams.of(i, None).random((n, n)) for i in range(self.size)])
        demand = self._low + np.floor(draws * (self._high - self._low + 1))
        wanted = demand.sum(axis=2, keepdims=True)
        served = np.minimum(wanted, stock[:, :, None])
        trips = apportion(demand * served / np.maximum(wanted, 1), served)
        stock += trips.sum(axis=1) - served[:, :, 0]

        overflow = np.maximum(stock - self._capacity, 0)
        stock -= overflow
        for station in np.flatnonzero(overflow.any(axis=0)):
            nearest = self._neighbours[station]
            room = self._capacity - stock[:, nearest]
            room_before = room.cumsum(axis=1) - room
            stock[:, nearest] += (overflow[:, station, None] - room_before).clip(0, room)

        self._state = np.column_stack([wanted[:, :, 0], stock, self._state[:, -1] + 1])
        lost = (wanted - served).sum(axis=(1, 2))
        reward = -(lost + overflow.sum(axis=1) + COST_OF_MOVING * moved)
        return Outcome(reward, np.zeros(self.size), np.zeros(self.size, bool))

    def observe(self) -> NDArray[np.float64]:
        return self._state.copy()

    def get_state(self) -> dict[str, Any]:
        return {"state": self.observe(), "streams": self._streams.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        self._state = state["state"].copy()
        self._streams.set_state(state["streams"])


def allocation_in(observations: NDArray[Any]) -> NDArray[Any]:
    """Where the bikes are. As an action, it moves nothing."""
    return observations[:, observations.shape[1] // 2 : -1]


def _table(name: str, given: Any, shape: tuple[int, ...]) -> NDArray[np.float64]:
    values = as_floats(given)
    if values.shape not in ((), shape) or not ((values >= 0) & (values < 1e9)).all():
        table = f", or {shape[0]} rows of {shape[0]}" if shape else ""
        raise EnvError(f"{name} must be a number from 0 to a billion{table}, not {given!r}")
    return values


def _whole(name: str, given: Any, shape: tuple[int, ...]) -> NDArray[np.int64]:
    values = _table(name, given, shape)
    if (values % 1).any():
        raise EnvError(f"{name} takes whole numbers, not {given!r}")
    return values.astype(np.int64)
