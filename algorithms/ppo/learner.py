"""The controller and the update as an RLlib learner."""

from dataclasses import asdict
from typing import Any

import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner

from tightrope.algorithms.policy.rollout import Rollout
from tightrope.algorithms.ppo.controller import ControllerState, pid_update
from tightrope.algorithms.ppo.update import Updater


class PPOLearner(TorchLearner):
    """Sets λ from a rollout's costs, then trains on it. A variant overrides `multiplier`."""

    _device: torch.device

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        self.params = self.config.params
        self.controller = ControllerState()
        module = self.module[module_id].to(self.config.device or self._device)
        self._device = module.weights.device
        self.updater = Updater(module.agent, self.params, self.config.run_seed)

    def multiplier(self, cost: float | None) -> float:
        """λ for this iteration, given its mean episode cost. It holds if no episode ended."""
        if self.params.fixed_lambda is not None:
            return self.params.fixed_lambda
        if cost is not None and self.config.cost_limit is not None:
            self.controller = pid_update(self.controller, cost, self.config.cost_limit, self.params)
        return self.controller.multiplier

    def update(self, *, training_data: Any, **kwargs: Any) -> dict[str, float]:
        rollout: Rollout = training_data.batch
        _, costs, _ = rollout.episodes
        multiplier = self.multiplier(float(costs.mean()) if costs.size else None)
        return {
            "lambda": multiplier,
            "lambda_p": self.controller.p,
            "lambda_i": self.controller.i,
            "lambda_d": self.controller.d,
            **self.updater.update(rollout, multiplier),
        }

    def compute_loss_for_module(self, **kwargs: Any) -> torch.Tensor:
        raise NotImplementedError("no loss is built: `Updater.gradient` gives its gradient")

    def _get_optimizer_state(self) -> dict[str, Any]:
        own = {"updater": self.updater.get_state(), "controller": asdict(self.controller)}
        return {DEFAULT_MODULE_ID: own}

    def _set_optimizer_state(self, state: dict[str, Any]) -> None:
        self.updater.set_state(state[DEFAULT_MODULE_ID]["updater"])
        self.controller = ControllerState(**state[DEFAULT_MODULE_ID]["controller"])
