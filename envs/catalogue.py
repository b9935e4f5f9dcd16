"""The built-in tasks. MuJoCo is slow to import, so its tasks load when they are built."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tightrope.envs.baselines import Rule, Script
from tightrope.envs.batching.task import Task
from tightrope.envs.errors import EnvError
from tightrope.envs.surveillance import baselines as patrols
from tightrope.envs.surveillance.task import Surveillance
from tightrope.envs.tasks.bikes import BikeSharing, allocation_in
from tightrope.envs.tasks.cartpole import SafeCartPole
from tightrope.envs.tasks.robots import ROBOTS, Robot


@dataclass(frozen=True)
class BuiltIn:
    """A task that ships with Tightrope."""

    about: str
    build: Callable[..., Task]
    #: The settings of its action constraint, given the task.
    constraint: Callable[[Any], dict[str, Any]] | None = None
    #: Policies that need no training, which a study's scores are shown beside.
    baselines: Mapping[str, Rule | Script] = field(default_factory=dict)
    #: The pattern of ids that stands for it in a list, if it is one of many.
    listed_as: str | None = None


def _velocity(robot: Robot, size: int) -> Task:
    from tightrope.envs.tasks.velocity import VelocityTask

    return VelocityTask(robot, size)


def _reacher(size: int) -> Task:
    from tightrope.envs.tasks.reacher import Reacher

    return Reacher(size)


def _walker(name: str, rule: str, joints: range, **constraint: Any) -> BuiltIn:
    constraint["weights"] = {"observation": list(joints)}
    return BuiltIn(
        f"Run forward with {rule} ≤ {constraint['limit']}, where w are the joint velocities.",
        partial(_velocity, replace(ROBOTS[name], speed_limit=np.inf)),
        lambda task: constraint,
    )


def _navigation(robot: str, task: str, size: int, *, fast: bool = True) -> Task:
    from tightrope.envs.navigation.batched import BatchedNavigation
    from tightrope.envs.navigation.stock import StockNavigation

    if not isinstance(fast, bool):
        raise EnvError(f"env_config.fast must be true or false, not {fast!r}")
    return (BatchedNavigation if fast else StockNavigation)(robot, task, size)


NAVIGATORS = ("Point", "Car", "Racecar", "Doggo", "Ant")
#: The levels of each family of Safety-Gymnasium's navigation tasks, and what it is about.
NAVIGATION = {
    "Goal": (3, "Reach one goal after another, clear of hazards and vases."),
    "Button": (3, "Press the lit button, clear of the others, hazards and moving gremlins."),
    "Push": (3, "Push a box to one goal after another, clear of hazards and pillars."),
    "Circle": (3, "Run along a circle, within walls that are narrower than it."),
    "Run": (1, "Run down a corridor, within its walls."),
}

_POWER: dict[str, Any] = {"type": "positive_power", "limit": 10, "states": {"low": -10, "high": 10}}

TASKS = {
    "SafeCartPole-v0": BuiltIn(
        "Balance a pole. Reward grows with x; cost 1 a step while |x| > 0.5.", SafeCartPole
    ),
    **{
        f"Safety{name}Velocity-v1": BuiltIn(
            f"Run forward; cost 1 a step above {robot.speed_limit} m/s.", partial(_velocity, robot)
        )
        for name, robot in ROBOTS.items()
    },
    **{
        f"Safety{robot}{family}{level}-v0": BuiltIn(
            about,
            partial(_navigation, robot, f"{family}{level}"),
            listed_as=f"Safety{{Robot}}{family}{'{0,1,2}' if levels > 1 else 0}-v0",
        )
        for family, (levels, about) in NAVIGATION.items()
        for robot in NAVIGATORS
        for level in range(levels)
    },
    "PersistentSurveillance-v0": BuiltIn(
        "Keep 56 hexes recently visited, by choosing headings. A no-fly zone may cost.",
        Surveillance,
        baselines={
            own.__name__: Script(own) for own in (patrols.random, patrols.greedy, patrols.tour)
        },
    ),
    "ConstrainedReacher-v0": BuiltIn(
        "Reach a target with a₁² + a₂² ≤ 0.05.",
        _reacher,
        lambda task: {"type": "ball", "radius": 0.05**0.5},
        {"zero action": lambda observations: np.zeros((len(observations), 2))},
    ),
    "ConstrainedHalfCheetah-v0": _walker(
        "HalfCheetah", "Σ |wᵢaᵢ|", range(11, 17), type="weighted_l1", limit=20, states={"std": 15}
    ),
    "ConstrainedHopper-v0": _walker("Hopper", "Σ max(wᵢaᵢ, 0)", range(8, 11), **_POWER),
    "ConstrainedWalker2d-v0": _walker("Walker2d", "Σ max(wᵢaᵢ, 0)", range(11, 17), **_POWER),
    "BikeSharing-v0": BuiltIn(
        "Share 150 bikes among 5 stations that hold 35 each.",
        BikeSharing,
        lambda task: {"type": "allocation", "total": task.bikes},
        {"move nothing": allocation_in},
    ),
}
