"""An updater as an RLlib learner."""

from typing import Any

import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner

from tightrope.algorithms.policy.rollout import Rollout


class ArrayLearner(TorchLearner):
    """A subclass names its `updater_class`, and hands it each rollout in `learn`."""

    updater_class: Any
    _device: torch.device

    def learn(self, rollout: Rollout) -> dict[str, float]:
        """Train on a rollout, and return what is to be logged."""
        raise NotImplementedError

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        self.params = self.config.params
        module = self.module[module_id].to(self.config.device or self._device)
        self._device = module.weights.device
        self.updater = self.updater_class(module.agent, self.params, self.config.run_seed)

    def update(self, *, training_data: Any, **kwargs: Any) -> dict[str, float]:
        return self.learn(training_data.batch)

    def compute_loss_for_module(self, **kwargs: Any) -> torch.Tensor:
        raise NotImplementedError("no loss is built: the updater computes its gradient")

    def _get_optimizer_state(self) -> dict[str, Any]:
        return {DEFAULT_MODULE_ID: self.updater.get_state()}

    def _set_optimizer_state(self, state: dict[str, Any]) -> None:
        self.updater.set_state(state[DEFAULT_MODULE_ID])
