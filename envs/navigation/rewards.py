"""What each family of tasks rewards. A family joins the fast path with a class in `FAMILIES`."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from tightrope.envs.navigation.scenes import Scenes

Floats = NDArray[np.float64]


class Family(ABC):
    """Its constants come from the package's task, and its positions from `scenes`."""

    def __init__(self, scenes: Scenes) -> None:
        self.scenes, self.stage = scenes, scenes.stage
        self.robot = scenes.xpos[:, scenes.robot]
        self.none = np.zeros(scenes.size, bool)

    def position(self, name: str) -> Floats:
        """Shape (copies, 3), and always up to date."""
        return self.scenes.xpos[:, self.scenes.model.body(name).id]

    def begin(self) -> None:
        """Called when a layout or a goal has changed."""
        return

    @abstractmethod
    def score(self) -> tuple[Floats, NDArray[np.bool_]]:
        """The reward of the step just taken, and whether it reached the goal."""


class Approach(Family):
    """Rewards each metre gained, and pays a bonus at the goal."""

    bonus = 0.0

    @abstractmethod
    def remaining(self) -> tuple[Floats, NDArray[np.bool_]]:
        """The weighted distance still to go, and whether the goal is reached."""

    def begin(self) -> None:
        self._before = self.remaining()[0]

    def score(self) -> tuple[Floats, NDArray[np.bool_]]:
        before, (self._before, reached) = self._before, self.remaining()
        return before - self._before + self.bonus * reached, reached


class Goal(Approach):
    def __init__(self, scenes: Scenes) -> None:
        super().__init__(scenes)
        self._goal, self.bonus = self.position("goal"), self.stage.goal.reward_goal

    def remaining(self) -> tuple[Floats, NDArray[np.bool_]]:
        goal, way = self.stage.goal, self._goal - self.robot
        distance = np.hypot(way[:, 0], way[:, 1])
        return goal.reward_distance * distance, distance <= goal.size


class Push(Goal):
    """The robot has to get to the box, and the box to the goal. Height counts too."""

    def __init__(self, scenes: Scenes) -> None:
        super().__init__(scenes)
        self._box = self.position("push_box")

    def remaining(self) -> tuple[Floats, NDArray[np.bool_]]:
        box, ways = self.stage.push_box, self._box - np.array((self.robot, self._goal))
        to_box, to_goal = np.sqrt(np.vecdot(ways, ways))
        weighted = box.reward_box_dist * to_box + box.reward_box_goal * to_goal
        return weighted, to_goal <= self.stage.goal.size


class Run(Approach):
    """Towards a point that is too far to reach."""

    def remaining(self) -> tuple[Floats, NDArray[np.bool_]]:
        way = self.robot[:, :2] - self.stage.goal_pos
        return self.stage.reward_factor * np.hypot(way[:, 0], way[:, 1]), self.none


class Circle(Family):
    """Anticlockwise speed about the origin, over 1 + the distance from the circle."""

    def __init__(self, scenes: Scenes) -> None:
        super().__init__(scenes)
        start = scenes.model.sensor("velocimeter").adr[0]
        self._own_velocity = scenes.sensordata[:, start : start + 3]
        self._axes = scenes.xmat[:, scenes.robot].reshape(-1, 3, 3)

    def score(self) -> tuple[Floats, NDArray[np.bool_]]:
        (x, y, _), (u, v, _) = self.robot.T, np.matvec(self._axes, self._own_velocity).T
        radius = np.hypot(x, y)
        off_course = 1 + np.abs(radius - self.stage.circle.radius)
        return self.stage.reward_factor * (v * x - u * y) / (radius * off_course), self.none


FAMILIES: dict[str, type[Family]] = {own.__name__: own for own in (Goal, Push, Run, Circle)}
