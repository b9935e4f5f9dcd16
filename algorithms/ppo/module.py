"""PPO's networks as an RLlib module."""

from typing import Any

from tightrope.algorithms.ppo.agent import PPOAgent
from tightrope.algorithms.ppo.params import PPOParams
from tightrope.algorithms.rllib.module import AgentModule
from tightrope.envs import Constraint


class PPOModule(AgentModule):
    def make_agent(self, params: dict[str, Any], seed: int, constraint: Constraint | None) -> Any:
        own = PPOParams.picked_from(params)
        return PPOAgent(self.observation_space, self.action_space, own, seed, constraint)
