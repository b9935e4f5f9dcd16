"""The DDPG family as RLlib algorithms. `get_default_config()` gives each one's config."""

from dataclasses import replace
from typing import ClassVar

from tightrope.algorithms.ddpg.learners import (
    DDPGLearner,
    FlowPGLearner,
    NFWPOLearner,
    ProjectionLearner,
)
from tightrope.algorithms.ddpg.modules import DDPGModule, FlowPGModule
from tightrope.algorithms.ddpg.params import DDPGParams, FlowPGParams, NFWPOParams, ProjectionParams
from tightrope.algorithms.maths.distributions import Uniform
from tightrope.algorithms.policy.policy import Policy
from tightrope.algorithms.rllib.algorithm import ArrayAlgorithm


class DDPG(ArrayAlgorithm):
    """DDPG on the reward alone, as if there were no constraint."""

    params_class: ClassVar[type[DDPGParams]] = DDPGParams
    module_class: ClassVar[type] = DDPGModule
    learner_class: ClassVar[type] = DDPGLearner

    def exploring_policy(self) -> Policy:
        warm = self.steps_trained >= self.config.params.warmup_steps
        return self.policy() if warm else replace(self.policy(), distribution=Uniform)


class DDPGProjection(DDPG):
    """DDPG that replays projected actions, and differentiates through the projection."""

    params_class, learner_class = ProjectionParams, ProjectionLearner


class NFWPO(DDPG):
    """DDPG whose actor imitates a Frank-Wolfe step within the feasible set."""

    params_class, learner_class = NFWPOParams, NFWPOLearner


class FlowPGDDPG(DDPG):
    """DDPG with a frozen flow, from the cube onto the feasible set, after its actor."""

    params_class, module_class, learner_class = FlowPGParams, FlowPGModule, FlowPGLearner
