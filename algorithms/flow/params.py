"""The settings of a flow."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

import gymnasium as gym
import numpy as np
from pydantic import Field

from tightrope.algorithms.flow.quality import SCORES
from tightrope.algorithms.flow.samplers.choice import (
    CHECKED_STATES,
    Sampler,
    require_room,
    sample_pairs,
)
from tightrope.algorithms.params import Params, Real, Search, Values, Whole
from tightrope.envs import Constraint
from tightrope.envs.constraints.states import sample_states

STATES_FOR_RARE_TAILS = 100_000
NEEDS_A_CONSTRAINT = (
    "needs an action constraint, and the environment has none. Add `constraint` to the study, or "
    "use a constrained task"
)


class FlowSettings(Params):
    """With a seed and a constraint, these decide a flow."""

    flow_type: Literal["auto", "gauge", "learned"] = Field(
        "auto", description="gauge, learned, or auto: gauge if the set is known to be convex."
    )
    flow_couplings: Annotated[Whole, Search(2, 8)] = Field(
        4, ge=0, le=64, description="Coupling layers."
    )
    flow_width: Annotated[Whole, Search(16, 96, log=True)] = Field(
        32, ge=1, le=1024, description="Units in each hidden layer of a coupling."
    )
    flow_depth: Annotated[Whole, Search(1, 3)] = Field(
        2, ge=1, le=8, description="Hidden layers in a coupling."
    )
    flow_lr: Annotated[Real, Search(5e-4, 1e-2, log=True)] = Field(
        3e-3, gt=0, description="Peak of the flow's learning rate."
    )
    flow_steps: Annotated[Whole, Search(500, 10_000, log=True)] = Field(
        3000, ge=1, le=10**8, description="Gradient steps. The learning rate is 0 at the last."
    )
    flow_minibatch_size: Annotated[Whole, Search(128, 2048, log=True)] = Field(
        512, ge=1, le=100_000, description="Samples in each of those steps."
    )
    flow_softening: Annotated[Real, Search(1e-3, 0.3, log=True)] = Field(
        0.01, ge=1e-5, le=1, description="Final width of the base's edge, for a learned flow."
    )
    flow_sampler: Sampler = Field(
        "auto", description="rejection, hmc, psdd, or auto: the exact one where it is feasible."
    )
    flow_samples: Annotated[Whole, Search(10_000, 500_000, log=True)] = Field(
        100_000, ge=100, le=10_000_000, description="Feasible (state, action) pairs to train on."
    )

    @classmethod
    def check_task(
        cls, values: Values, actions: gym.Space[Any], constraint: Constraint | None
    ) -> None:
        super().check_task(values, actions, constraint)
        if constraint is None:
            raise ValueError(NEEDS_A_CONSTRAINT)
        rng = np.random.default_rng(0)
        require_room(constraint, sample_states(constraint, STATES_FOR_RARE_TAILS, rng))
        # A flow's scores are always on the samples of "auto".
        samplers: list[Sampler] = [*values("flow_sampler"), "auto"]
        for sampler in dict.fromkeys(samplers):
            sample_pairs(constraint, CHECKED_STATES, rng, sampler)
        for flow_type in values("flow_type"):
            kind_for(constraint, flow_type)

    @classmethod
    def without_effect(
        cls, values: Values, constraint: Constraint | None, *, limited: bool
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield from super().without_effect(values, constraint, limited=limited)
        if constraint and {kind_for(constraint, own) for own in values("flow_type")} == {"gauge"}:
            yield "with a gauge flow", ("flow_softening",)


class FlowOnlyParams(FlowSettings):
    """For a study of flows alone, where each run's seed is its flow's."""

    objectives: ClassVar[tuple[str, ...]] = SCORES

    @classmethod
    def default_search(cls, *, limited: bool) -> tuple[str, ...]:
        return ("flow_couplings", "flow_width", "flow_lr")


def kind_for(constraint: Constraint, flow_type: str) -> str:
    """`flow_type` with "auto" decided."""
    convex = constraint.centre(sample_states(constraint, 1, np.random.default_rng(0))) is not None
    if flow_type == "gauge" and not convex:
        raise ValueError(
            "flow_type gauge needs a convex set of continuous actions, with a centre(). Use learned"
        )
    return ("gauge" if convex else "learned") if flow_type == "auto" else flow_type
