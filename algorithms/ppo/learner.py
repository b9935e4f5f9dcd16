"""The controller and the update as an RLlib learner."""

from dataclasses import asdict
from typing import Any

from tightrope.algorithms.policy.rollout import Rollout
from tightrope.algorithms.ppo.controller import ControllerState, pid_update
from tightrope.algorithms.ppo.update import Updater
from tightrope.algorithms.rllib.learner import ArrayLearner


class PPOLearner(ArrayLearner):
    """Sets λ from a rollout's costs, then trains on it. A variant overrides `multiplier`."""

    updater_class = Updater
    controller = ControllerState()

    def multiplier(self, cost: float | None) -> float:
        """λ for this iteration, given its mean episode cost. It holds if no episode ended."""
        if self.params.fixed_lambda is not None:
            return self.params.fixed_lambda
        if cost is not None and self.config.cost_limit is not None:
            self.controller = pid_update(self.controller, cost, self.config.cost_limit, self.params)
        return self.controller.multiplier

    def learn(self, rollout: Rollout) -> dict[str, float]:
        _, costs, _ = rollout.episodes
        multiplier = self.multiplier(float(costs.mean()) if costs.size else None)
        return {
            "lambda": multiplier,
            "lambda_p": self.controller.p,
            "lambda_i": self.controller.i,
            "lambda_d": self.controller.d,
            **self.updater.update(rollout, multiplier),
        }

    def _get_optimizer_state(self) -> dict[str, Any]:
        return super()._get_optimizer_state() | {"controller": asdict(self.controller)}

    def _set_optimizer_state(self, state: dict[str, Any]) -> None:
        super()._set_optimizer_state(state)
        self.controller = ControllerState(**state["controller"])
