"""PID-Lagrangian PPO as an RLlib algorithm."""

from typing import Any

from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from tightrope.algorithms.ppo.learner import PPOLearner
from tightrope.algorithms.ppo.module import PPOModule
from tightrope.algorithms.ppo.params import PPOParams
from tightrope.algorithms.rllib.algorithm import ArrayAlgorithm
from tightrope.algorithms.rllib.config import ArrayConfig


class PIDLagrangianPPOConfig(ArrayConfig):
    """Set the fields of `PPOParams`, `cost_limit` and `device` through `training`."""

    def __init__(self, algo_class: Any = None) -> None:
        super().__init__(algo_class or PIDLagrangianPPO)

    def get_default_learner_class(self) -> type[PPOLearner]:
        return PPOLearner

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(module_class=PPOModule)

    @property
    def _model_config_auto_includes(self) -> dict[str, Any]:
        params = self.params.model_dump(include=set(PPOParams.model_fields))
        return {"params": params, "seed": self.run_seed}


class PIDLagrangianPPO(ArrayAlgorithm):
    """PPO on reward − λ·cost, where a PID controller on the episode cost sets λ."""

    params_class = PPOParams

    @classmethod
    def get_default_config(cls) -> PIDLagrangianPPOConfig:
        return PIDLagrangianPPOConfig(cls)
