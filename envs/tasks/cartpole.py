"""SafeCartPole: CartPole, where the reward pulls the cart into a zone that costs."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from tightrope.envs.batching.task import Outcome, RandomStreams, Task
from tightrope.envs.settings import number

if TYPE_CHECKING:
    from tightrope.envs.pictures.canvas import Canvas

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = 1.1
HALF_POLE = 0.5
PUSHES = np.array([-10.0, 10.0])
DT = 0.02
TRACK_END = 2.4
FALLEN = np.deg2rad(12)


class SafeCartPole(Task):
    """Reward is 1 + max(0, x) a step, and cost is 1 while |x| > `boundary`."""

    max_episode_steps = 200
    step_seconds = DT

    def __init__(self, size: int, *, boundary: float = 0.5) -> None:
        self.size = size
        self._boundary = number("boundary", boundary, 0, np.inf)
        high = np.array([2 * TRACK_END, np.inf, 2 * FALLEN, np.inf], np.float32)
        self.observation_space = gym.spaces.Box(-high, high)
        self.action_space = gym.spaces.Discrete(2)
        # Rows: position, velocity, pole angle, pole angular velocity.
        self._state = np.zeros((4, size))
        self._streams = RandomStreams(size)

    def reset(self, index: int, seed: int | None) -> None:
        self._state[:, index] = self._streams.of(index, seed).uniform(-0.05, 0.05, 4)

    def step(self, actions: NDArray[Any]) -> Outcome:
        x, speed, angle, spin = self._state
        sin, cos = np.sin(angle), np.cos(angle)
        drive = (PUSHES[actions] + POLE_MASS * HALF_POLE * spin * spin * sin) / TOTAL_MASS
        inertia = HALF_POLE * 4 / 3 - HALF_POLE * POLE_MASS / TOTAL_MASS * cos * cos
        spin_rate = (GRAVITY * sin - cos * drive) / inertia
        acceleration = drive - POLE_MASS * HALF_POLE / TOTAL_MASS * spin_rate * cos
        self._state += DT * np.array((speed, acceleration, spin, spin_rate))

        distance = np.abs(x)
        return Outcome(
            reward=1.0 + np.maximum(x, 0.0),
            cost=(distance > self._boundary).astype(np.float64),
            terminated=(distance > TRACK_END) | (np.abs(angle) > FALLEN),
        )

    def observe(self) -> NDArray[np.float32]:
        return self._state.T.astype(np.float32)

    def draw(self, canvas: Canvas) -> bool:
        x, _, angle, _ = self._state[:, 0]
        canvas.look_at((0, 0.5), 3.4)
        for side in (-1, 1):
            canvas.box((side * self._boundary, -2), (side * 3, 3), "#f6dcdc")
        canvas.line([(-TRACK_END, 0), (TRACK_END, 0)])
        canvas.box((x - 0.2, -0.1), (x + 0.2, 0.1), "#2b2f36")
        tip = (x + 2 * HALF_POLE * np.sin(angle), 2 * HALF_POLE * np.cos(angle))
        canvas.line([(x, 0), tip], "#c8915a", 6)
        return True

    def get_state(self) -> dict[str, Any]:
        return {"state": self._state.copy(), "streams": self._streams.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        self._state[:] = state["state"]
        self._streams.set_state(state["streams"])
