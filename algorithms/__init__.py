"""Constrained RL algorithms for RLlib, and the policies that they export.

Names load on first use, so `load_policy` and the maths need neither torch nor Ray.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tightrope.algorithms.ddpg.algorithms import DDPG, NFWPO, DDPGProjection, FlowPGDDPG
    from tightrope.algorithms.flow.files import load_flow
    from tightrope.algorithms.policy.evaluation import evaluate
    from tightrope.algorithms.policy.files import load_policy
    from tightrope.algorithms.policy.policy import Policy
    from tightrope.algorithms.ppo.algorithm import PIDLagrangianPPO, PIDLagrangianPPOConfig
    from tightrope.algorithms.ppo.learner import PPOLearner
    from tightrope.algorithms.ppo.params import PPOParams
    from tightrope.algorithms.rllib.local_ray import local_ray

__all__ = [
    "DDPG",
    "NFWPO",
    "DDPGProjection",
    "FlowPGDDPG",
    "PIDLagrangianPPO",
    "PIDLagrangianPPOConfig",
    "PPOLearner",
    "PPOParams",
    "Policy",
    "evaluate",
    "load_flow",
    "load_policy",
    "local_ray",
]

_HOMES = {
    **dict.fromkeys(("DDPG", "NFWPO", "DDPGProjection", "FlowPGDDPG"), "ddpg.algorithms"),
    "PIDLagrangianPPO": "ppo.algorithm",
    "PIDLagrangianPPOConfig": "ppo.algorithm",
    "PPOLearner": "ppo.learner",
    "PPOParams": "ppo.params",
    "Policy": "policy.policy",
    "evaluate": "policy.evaluation",
    "load_flow": "flow.files",
    "load_policy": "policy.files",
    "local_ray": "rllib.local_ray",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
