"""PPO's networks as an RLlib module."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule

from tightrope.algorithms.maths.arrays import to_numpy
from tightrope.algorithms.policy.policy import Policy
from tightrope.algorithms.ppo.agent import Agent
from tightrope.algorithms.ppo.params import PPOParams


class PPOModule(TorchRLModule):
    """Holds an `Agent`, whose networks are views of the one parameter `weights`."""

    def setup(self) -> None:
        params, seed = PPOParams(**self.model_config["params"]), self.model_config["seed"]
        self.agent = Agent(self.observation_space, self.action_space, params, seed)
        flat = torch.from_numpy(self.agent.networks.flat)
        self.weights = torch.nn.Parameter(flat, requires_grad=False)
        self._rng = np.random.default_rng(seed)

    def policy(self) -> Policy:
        return self.agent.policy()

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self.agent.get_state()

    def set_state(self, state: dict[str, Any]) -> None:
        self.agent.set_state(state)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return self._act(batch, deterministic=None)

    def _forward_exploration(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return self._act(batch, deterministic=False)

    def _act(self, batch: dict[str, Any], deterministic: bool | None) -> dict[str, Any]:
        policy = replace(self.policy(), rng=self._rng)
        actions = policy.act(to_numpy(batch[Columns.OBS]), deterministic=deterministic)
        return {Columns.ACTIONS: torch.as_tensor(actions, device=self.weights.device)}

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        """Follow the parameter when `to` moves it."""
        super()._apply(*args, **kwargs)
        flat = self.weights.data
        self.agent.move_to(flat.numpy() if flat.is_cpu else flat)
        return self
