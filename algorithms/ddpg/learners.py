"""The four algorithms as RLlib learners. Each is a head on the one update."""

from functools import partial

from tightrope.algorithms.ddpg import heads
from tightrope.algorithms.ddpg.agent import DDPGAgent
from tightrope.algorithms.ddpg.update import Updater
from tightrope.algorithms.policy.rollout import Rollout
from tightrope.algorithms.rllib.learner import ArrayLearner


class DDPGLearner(ArrayLearner):
    """Knows nothing of a constraint: any projection is a part of the environment."""

    updater_class = Updater
    replays_executed = False

    def head(self, agent: DDPGAgent) -> heads.Head:
        return partial(heads.plain, agent.actions)

    def learn(self, rollout: Rollout) -> dict[str, float]:
        actions = rollout.executed if self.replays_executed else rollout.proposed
        return self.updater.update(rollout, actions, self.head(self.updater.agent))


class ProjectionLearner(DDPGLearner):
    replays_executed = True

    def head(self, agent: DDPGAgent) -> heads.Head:
        assert agent.constraint
        return partial(heads.projected, agent.actions, agent.constraint)


class NFWPOLearner(DDPGLearner):
    replays_executed = True

    def head(self, agent: DDPGAgent) -> heads.Head:
        assert agent.constraint
        alpha = self.params.frank_wolfe_step
        return partial(heads.frank_wolfe, agent.actions, agent.constraint, alpha)


class FlowPGLearner(DDPGLearner):
    replays_executed = True

    def head(self, agent: DDPGAgent) -> heads.Head:
        assert agent.flow
        return agent.flow.on(agent.networks.flat).push
