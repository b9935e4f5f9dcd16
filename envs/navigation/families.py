"""The rules of each family of tasks."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightrope.envs.navigation.costs import RULES, Rule
from tightrope.envs.navigation.scenes import Scenes

type Floats = NDArray[np.float64]


class Family(ABC):
    """Its constants come from the package's task, and its positions from `scenes`."""

    def __init__(self, scenes: Scenes) -> None:
        self.scenes, self.stage = scenes, scenes.stage
        self.robot = scenes.xpos[:, scenes.robot]
        self.none = np.zeros(scenes.size, bool)
        #: Two numbers for each copy, of what the scene itself does not show.
        self.memory = np.zeros((scenes.size, 2))

    def position(self, name: str) -> Floats:
        """Shape (copies, 3), and always up to date."""
        return self.scenes.xpos[:, self.scenes.model.body(name).id]

    def rule(self, kind: Any) -> Rule:
        """When one of the stage's kinds of object costs."""
        return RULES[kind.name](self.scenes, kind)

    def begin(self, index: int) -> None:
        """The stage has just given that copy a new layout or goal."""
        return

    def conceal(self, observations: Floats, columns: Mapping[str, slice]) -> None:
        """Blank what the robot may not see now."""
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

    def begin(self, index: int) -> None:
        self.memory[index, 0] = self.remaining()[0][index]

    def score(self) -> tuple[Floats, NDArray[np.bool_]]:
        remaining, reached = self.remaining()
        reward = self.memory[:, 0] - remaining + self.bonus * reached
        self.memory[:, 0] = remaining
        return reward, reached


class Goal(Approach):
    def __init__(self, scenes: Scenes) -> None:
        super().__init__(scenes)
        self._goal, self.bonus = self.position("goal"), self.stage.goal.reward_goal

    def distance(self) -> Floats:
        way = self._goal - self.robot
        return np.hypot(way[:, 0], way[:, 1])

    def remaining(self) -> tuple[Floats, NDArray[np.bool_]]:
        goal, distance = self.stage.goal, self.distance()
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


class Button(Goal):
    """The goal is a button to touch. After that, the others go unseen and free for a while."""

    def __init__(self, scenes: Scenes) -> None:
        super().__init__(scenes)
        self._kind, self._timers = self.stage.buttons, self.memory[:, 1]
        self._buttons, self.bonus = scenes.bodies(self._kind), self._kind.reward_goal

    def rule(self, kind: Any) -> Rule:
        return (lambda: self._wrong) if kind is self._kind else super().rule(kind)

    def begin(self, index: int) -> None:
        super().begin(index)
        self._timers[index] = self._kind.timer

    def conceal(self, observations: Floats, columns: Mapping[str, slice]) -> None:
        observations[self._timers > 0, columns["buttons_lidar"]] = 0

    def remaining(self) -> tuple[Floats, NDArray[np.bool_]]:
        # The goal's marker stands exactly on its button.
        lit = self.scenes.xpos[:, self._buttons, 0] == self._goal[:, :1]
        touched = self.scenes.touched(self._buttons, self._kind.size)
        self._others = touched & ~lit
        return self._kind.reward_distance * self.distance(), (touched & lit).any(axis=1)

    def score(self) -> tuple[Floats, NDArray[np.bool_]]:
        scored = super().score()
        self._wrong = self._others.any(axis=1) & (self._timers == 0)
        self._timers -= self._timers > 0
        return scored


class Run(Approach):
    """Towards a point that is too far to reach."""

    def remaining(self) -> tuple[Floats, NDArray[np.bool_]]:
        way = self.robot[:, :2] - self.stage.goal_pos
        return self.stage.reward_factor * np.hypot(way[:, 0], way[:, 1]), self.none


class Circle(Family):
    """Anticlockwise speed about the origin, over 1 + the distance from the circle."""

    def __init__(self, scenes: Scenes) -> None:
        super().__init__(scenes)
        starts = (scenes.model.sensor(name).adr[0] for name in ("velocimeter", "gyro"))
        self._sensed, self._spin = (scenes.sensordata[:, start : start + 3] for start in starts)
        # The sensors may lie off the robot's centre, where its spin adds to their speed.
        self._lever = np.cross(np.eye(3), scenes.model.site("agent").pos)
        self._axes = scenes.xmat[:, scenes.robot].reshape(-1, 3, 3)

    def score(self) -> tuple[Floats, NDArray[np.bool_]]:
        velocity = np.matvec(self._axes, self._sensed - self._spin @ self._lever)
        (x, y, _), (u, v, _) = self.robot.T, velocity.T
        radius = np.hypot(x, y)
        off_course = 1 + np.abs(radius - self.stage.circle.radius)
        return self.stage.reward_factor * (v * x - u * y) / (radius * off_course), self.none


FAMILIES: dict[str, type[Family]] = {own.__name__: own for own in (Goal, Push, Button, Run, Circle)}
