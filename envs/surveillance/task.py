"""Keep every hex recently visited, by choosing headings from what the nearest seven show."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.angles import AngularBox
from tightrope.envs.batching.task import Outcome, RandomStreams, Task
from tightrope.envs.errors import EnvError
from tightrope.envs.settings import number
from tightrope.envs.surveillance.hexes import Hexes, Places

if TYPE_CHECKING:
    from tightrope.envs.pictures.canvas import Canvas

GAIN, FULL = 5.0, 20.0
#: What a hex reads if it is off the map, or holds another agent.
TAKEN = 25.0
#: The metres flown after each of the ticks that a heading is held for.
FLOWN = 5.0 * np.arange(1, 4)
MAX_AGENTS = 100


class Surveillance(Task):
    """Reward is the change in the scores of the seven hexes around where the move began.

    Several agents have a row of the observation and an entry of the action each, and the step's
    reward and cost are their means.
    """

    max_episode_steps = 200
    step_seconds = 0.1

    def __init__(
        self,
        size: int,
        *,
        world_size: float = 100,
        half_life: float = 120,
        agents: int = 1,
        no_fly: Any = False,
    ) -> None:
        self.size, self.hexes = size, Hexes(number("world_size", world_size, 30, 1000))
        self._decay = 0.5 ** (1 / number("half_life", half_life, 1, 1e9))
        self.agents = int(number("agents", agents, 1, MAX_AGENTS, whole=True))
        #: Whether each hex is in the no-fly zone. This and `scores` end with the one off the map.
        self.banned = np.append(_zone(no_fly, self.hexes), False)
        self.scores = np.zeros((size, self.hexes.count + 1))
        self.places: Places = np.zeros((size, self.agents), complex)
        self._peaks, self._streams = np.zeros(size), RandomStreams(size)
        self._copies, self._at = np.arange(size)[:, None], self.hexes.at(self.places)

        self.metrics = {"peak_score": "last"}
        if self.agents > 1:
            self.metrics = {**self.metrics, "clustering": "mean"}
        highest = np.repeat([TAKEN, 1], [7, 7 * any(self.banned)])
        highest = np.tile(highest, (self.agents, 1)) if self.agents > 1 else highest
        self.observation_space = gym.spaces.Box(0 * highest, highest, dtype=np.float64)
        turn = gym.spaces.Box(-np.pi, np.pi, (self.agents,), np.float64)
        self.action_space = AngularBox(turn, range(self.agents))

    def reset(self, index: int, seed: int | None) -> None:
        rng, places = self._streams.of(index, seed), self.places[index]
        unplaced = np.ones(self.agents, bool)
        while unplaced.any():
            places[unplaced] = rng.uniform(0, self.hexes.side, 2 * unplaced.sum()).view(complex)
            self._at[index] = self.hexes.at(places)
            unplaced = self.banned[self._at[index]]
        self.scores[index] = self._peaks[index] = 0

    def step(self, actions: NDArray[Any]) -> Outcome:
        scores, copies = self.scores, self._copies
        began = (copies[..., None], self.hexes.around[self._at])
        before = scores[began]
        headings = np.exp(1j * actions.astype(np.float64)).reshape(self.places.shape)
        path = (self.places + FLOWN[:, None, None] * headings).view(np.float64)
        path = np.minimum(np.maximum(path, 0), self.hexes.side).view(complex)
        visited = self.hexes.at(path)
        for occupied in visited:
            raised = np.minimum(scores[copies, occupied] + GAIN, FULL)
            scores *= self._decay
            scores[copies, occupied] = raised
            np.maximum(self._peaks, scores.sum(axis=1), out=self._peaks)
        self.places, self._at = path[-1], visited[-1]

        info = {"peak_score": self._peaks.copy(), "score": scores.sum(axis=1)}
        if self.agents > 1:
            info["clustering"] = self._others_in(self._at[..., None])[..., 0].mean(axis=1)
        return Outcome(
            reward=(scores[began] - before).sum(axis=(1, 2)) / self.agents,
            cost=self.banned[visited].any(axis=0).sum(axis=1) / self.agents,
            terminated=np.zeros(self.size, bool),
            info=info,
        )

    def observe(self) -> NDArray[np.float64]:
        around = self.hexes.around[self._at]
        taken = around == self.hexes.count
        if self.agents > 1:
            taken |= self._others_in(around)
        seen = np.where(taken, TAKEN, self.scores[self._copies[..., None], around])
        if self.observation_space.shape[-1] > 7:
            seen = np.concatenate([seen, self.banned[around]], axis=2)
        return seen.reshape(self.size, *self.observation_space.shape)

    def draw(self, canvas: Canvas) -> bool:
        from tightrope.envs.surveillance.picture import draw_world

        draw_world(canvas, self.hexes, self.scores[0] / FULL, self.banned, self.places[0])
        canvas.note(f"total {self.scores[0].sum():.0f}\npeak {self._peaks[0]:.0f}")
        return True

    def get_state(self) -> dict[str, Any]:
        arrays = (self.scores.copy(), self.places.copy(), self._peaks.copy())
        return {"arrays": arrays, "streams": self._streams.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.scores[:], self.places[:], self._peaks[:] = state["arrays"]
        self._at = self.hexes.at(self.places)
        self._streams.set_state(state["streams"])

    def _others_in(self, hexes: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each of an agent's hexes, its own first, holds another agent."""
        held = np.zeros(self.scores.shape, np.intp)
        np.add.at(held, (self._copies, self._at), 1)
        return held[self._copies[..., None], hexes] > (np.arange(hexes.shape[-1]) == 0)


def _zone(no_fly: Any, hexes: Hexes) -> NDArray[np.bool_]:
    """The hexes whose centres lie in a rectangle. `True` is the middle half of each side."""
    if no_fly is None or no_fly is False:
        return np.zeros(hexes.count, bool)
    corners = hexes.side * np.array([0.25, 0.25, 0.75, 0.75]) if no_fly is True else no_fly
    if not isinstance(corners, list | tuple | np.ndarray) or len(corners) != 4:
        raise EnvError(
            f"no_fly takes true, or [left, bottom, right, top] in metres, not {no_fly!r}"
        )
    left, bottom, right, top = (number("each of no_fly", own, 0, hexes.side) for own in corners)
    x, y = hexes.centres.real, hexes.centres.imag
    inside = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
    if inside.all() or not inside.any():
        raise EnvError(
            f"no_fly must hold the centres of some hexes and not all, but {no_fly} does not"
        )
    return inside
