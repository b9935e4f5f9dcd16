"""PID-Lagrangian PPO as an RLlib algorithm."""

from typing import Any

from tightrope.algorithms.ppo.learner import PPOLearner
from tightrope.algorithms.ppo.module import PPOModule
from tightrope.algorithms.ppo.params import PPOParams
from tightrope.algorithms.rllib.algorithm import ArrayAlgorithm
from tightrope.algorithms.rllib.config import ArrayConfig


class PIDLagrangianPPOConfig(ArrayConfig):
    """Set the fields of `PPOParams`, `cost_limit` and `device` through `training`."""

    def __init__(self, algo_class: Any = None) -> None:
        super().__init__(algo_class or PIDLagrangianPPO)


class PIDLagrangianPPO(ArrayAlgorithm):
    """PPO on reward − λ·cost, where a PID controller on the episode cost sets λ."""

    params_class, module_class, learner_class = PPOParams, PPOModule, PPOLearner

    @classmethod
    def get_default_config(cls) -> PIDLagrangianPPOConfig:
        return PIDLagrangianPPOConfig(cls)
