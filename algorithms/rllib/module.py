"""An agent as an RLlib module."""

from contextlib import chdir
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule

from tightrope.algorithms.maths.arrays import to_numpy
from tightrope.algorithms.policy.policy import Policy
from tightrope.algorithms.rllib.runner import existing
from tightrope.envs import Constraint
from tightrope.envs.constraints.building import rebuild


class AgentModule(TorchRLModule):
    """Holds the agent of `make_agent`, whose networks are views of the one parameter `weights`."""

    def make_agent(self, params: dict[str, Any], seed: int, constraint: Constraint | None) -> Any:
        raise NotImplementedError

    def setup(self) -> None:
        settings = self.model_config
        with chdir(existing(settings["working_dir"])):
            constraint = settings["constraint"] and rebuild(settings["constraint"])
        self.agent = self.make_agent(settings["params"], settings["seed"], constraint)
        flat = torch.from_numpy(self.agent.networks.flat)
        self.weights = torch.nn.Parameter(flat, requires_grad=False)
        self._rng = np.random.default_rng(settings["seed"])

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
