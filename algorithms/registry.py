"""Finds an algorithm by name. A built-in one's parameters load without torch or Ray."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from tightrope.algorithms.ddpg.params import DDPGParams, FlowPGParams, NFWPOParams, ProjectionParams
from tightrope.algorithms.flow.params import FlowOnlyParams
from tightrope.algorithms.params import Params
from tightrope.algorithms.ppo.params import PPOParams
from tightrope.envs import user_code
from tightrope.envs.errors import did_you_mean


@dataclass(frozen=True)
class BuiltIn:
    """An algorithm that ships with Tightrope."""

    about: str
    params: type[Params]
    location: str


ALGORITHMS = {
    "pid_lagrangian_ppo": BuiltIn(
        "PPO whose Lagrange multiplier is set by a PID controller.",
        PPOParams,
        "tightrope.algorithms.ppo.algorithm:PIDLagrangianPPO",
    ),
    "ddpg": BuiltIn(
        "DDPG that ignores any constraint, and leaves the projection to the environment.",
        DDPGParams,
        "tightrope.algorithms.ddpg.algorithms:DDPG",
    ),
    "ddpg_projection": BuiltIn(
        "DDPG that differentiates through the projection onto an action constraint.",
        ProjectionParams,
        "tightrope.algorithms.ddpg.algorithms:DDPGProjection",
    ),
    "nfwpo": BuiltIn(
        "DDPG whose actor imitates Frank-Wolfe steps within an action constraint.",
        NFWPOParams,
        "tightrope.algorithms.ddpg.algorithms:NFWPO",
    ),
    "flow": BuiltIn(
        "A flow onto an action constraint, with no RL. Checkpoints count gradient steps.",
        FlowOnlyParams,
        "tightrope.algorithms.flow.training:FlowTrainer",
    ),
    "flowpg_ddpg": BuiltIn(
        "DDPG with such a flow after its actor.",
        FlowPGParams,
        "tightrope.algorithms.ddpg.algorithms:FlowPGDDPG",
    ),
}


def algorithm_class(name: str) -> Any:
    """The class for a built-in name or for `my_algo.py:MyAlgo`."""
    if name in ALGORITHMS:
        return resolve_name(ALGORITHMS[name].location)
    if not user_code.names_an_object(name):
        hint = did_you_mean(name, ALGORITHMS) or f" Use {', '.join(ALGORITHMS)} or file.py:Class."
        raise ValueError(f"unknown algorithm '{name}'.{hint}")
    found = user_code.load(name)
    if not (isinstance(found, type) and hasattr(found, "params_class")):
        raise ValueError(f"{name} is not a subclass of one of Tightrope's algorithms")
    return found


def params_class(name: str) -> type[Params]:
    """The declaration of an algorithm's parameters."""
    return ALGORITHMS[name].params if name in ALGORITHMS else algorithm_class(name).params_class
