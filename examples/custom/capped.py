"""An algorithm of your own: PID-Lagrangian PPO with an upper bound on λ."""

from typing import Annotated

from pydantic import Field

from tightrope.algorithms import PIDLagrangianPPO, PPOLearner, PPOParams
from tightrope.algorithms.params import Real, Search


class CappedParams(PPOParams):
    lambda_cap: Annotated[Real, Search(0.5, 20, log=True)] = Field(
        5.0, gt=0, description="The largest λ that the controller may set."
    )


class CappedLearner(PPOLearner):
    def multiplier(self, cost: float | None) -> float:
        return min(super().multiplier(cost), self.params.lambda_cap)


class CappedPPO(PIDLagrangianPPO):
    params_class = CappedParams
    learner_class = CappedLearner
