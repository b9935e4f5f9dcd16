"""DDPG's networks as RLlib modules, with a flow and without."""

from typing import Any

from tightrope.algorithms.ddpg.agent import DDPGAgent
from tightrope.algorithms.ddpg.params import DDPGParams, FlowPGParams
from tightrope.algorithms.flow.cache import trained_flow
from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.rllib.module import AgentModule
from tightrope.envs import Constraint


class DDPGModule(AgentModule):
    def make_agent(self, params: dict[str, Any], seed: int, constraint: Constraint | None) -> Any:
        own = DDPGParams.picked_from(params)
        return DDPGAgent(self.observation_space, self.action_space, own, seed, constraint)


class FlowPGModule(AgentModule):
    def make_agent(self, params: dict[str, Any], seed: int, constraint: Constraint | None) -> Any:
        own, cache = FlowPGParams.picked_from(params), self.model_config["flow_cache"]

        def get_flow() -> Flow:
            assert constraint
            weights = self.agent.networks.flat
            return trained_flow(constraint, own, own.flow_seed, cache=cache, reference=weights)

        return DDPGAgent(self.observation_space, self.action_space, own, seed, constraint, get_flow)
