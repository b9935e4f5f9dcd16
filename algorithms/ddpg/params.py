"""The parameters of the DDPG family."""

from collections.abc import Iterator
from typing import Annotated, Any, get_args

import gymnasium as gym
import numpy as np
from pydantic import Field

from tightrope.algorithms.flow.params import NEEDS_A_CONSTRAINT, FlowSettings
from tightrope.algorithms.maths.squashing import Heading
from tightrope.algorithms.params import (
    Among,
    Real,
    RolloutParams,
    Search,
    Values,
    Whole,
    Width,
    batch_size_field,
    num_envs_field,
)
from tightrope.envs import Constraint
from tightrope.envs.batching.angles import angles_of
from tightrope.envs.constraints.states import UNBOUNDED


class DDPGParams(RolloutParams):
    """`twin_critics: true`, `policy_delay: 2` and `target_noise: 0.2` make it TD3."""

    num_envs: Whole = num_envs_field(8)
    batch_size: Whole = batch_size_field(200)
    lr: Annotated[Real, Search(1e-4, 3e-3, log=True)] = Field(
        1e-3, gt=0, description="Adam's learning rate for the actor."
    )
    critic_lr: Annotated[Real, Search(2e-4, 5e-3, log=True)] = Field(
        1e-3, gt=0, description="Adam's learning rate for the critics."
    )
    anneal_steps: Whole | None = Field(
        None, ge=1, description="Environment steps over which both rates fall linearly to 0."
    )
    hidden: list[Width] = Field(
        [128, 128], max_length=16, description="Widths of the ReLU layers of each network."
    )
    minibatch_size: Annotated[Whole, Search(64, 512, log=True)] = Field(
        100, ge=1, le=100_000, description="Replayed steps in each update."
    )
    updates_per_step: Annotated[Real, Search(0.25, 2, log=True)] = Field(
        1.0, gt=0, le=100, description="Updates for each environment step. It may be a fraction."
    )
    gamma: Annotated[Real, Search(0.9, 0.995)] = Field(
        0.99, ge=0, le=1, description="Discount of the critics. Scores are never discounted."
    )
    n_step: Annotated[Whole, Search(1, 10)] = Field(
        1, ge=1, le=1000, description="Steps of reward in a critic's target, within one iteration."
    )
    tau: Annotated[Real, Search(1e-3, 0.05, log=True)] = Field(
        0.005, gt=0, le=1, description="How far the target networks follow at each actor update."
    )
    noise: Annotated[Real, Search(0.03, 0.5, log=True)] = Field(
        0.1, ge=0, le=10, description="Standard deviation of the exploration, added after tanh."
    )
    warmup_steps: Whole = Field(
        1000, ge=100, description="Steps with uniformly random actor outputs before any update."
    )
    buffer_size: Whole = Field(
        1_000_000, ge=100, le=10**8, description="The most recent steps that are kept for replay."
    )
    twin_critics: bool = Field(False, description="Train two critics towards the lower of them.")
    policy_delay: Annotated[Whole, Search(1, 4)] = Field(
        1, ge=1, le=1000, description="Critic updates for each actor update."
    )
    target_noise: Annotated[Real, Search(0, 0.4)] = Field(
        0.0, ge=0, le=10, description="Noise on the target actor, clipped at 2.5 times this."
    )
    heading: Annotated[Heading, Among(get_args(Heading))] = Field(
        "vector", description="How the actor gives an angle: angle, sincos or vector."
    )
    preactivation_penalty: Annotated[Real, Search(1e-4, 0.1, log=True)] = Field(
        0.0, ge=0, description="Weight of the squared outputs before tanh in the actor's loss."
    )

    @classmethod
    def default_search(cls, *, limited: bool) -> tuple[str, ...]:
        return ("lr", "critic_lr", "noise")

    @classmethod
    def without_effect(
        cls, values: Values, constraint: Constraint | None, *, limited: bool
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        yield from super().without_effect(values, constraint, limited=limited)
        if max(values("batch_size")) < 2 * min(values("num_envs")):
            yield "with one step of each environment in a batch", ("n_step",)

    @classmethod
    def check_task(
        cls, values: Values, actions: gym.Space[Any], constraint: Constraint | None
    ) -> None:
        bounds = [actions.low, actions.high] if isinstance(actions, gym.spaces.Box) else np.inf
        if not (np.abs(bounds) < UNBOUNDED).all():
            raise ValueError(
                f"needs continuous actions with finite bounds, and the environment has {actions}. "
                "Use pid_lagrangian_ppo"
            )
        if angles_of(actions) and constraint and constraint.free < constraint.size:
            raise ValueError("cannot take angular actions under a constraint that fixes their sum")
        super().check_task(values, actions, constraint)


class ProjectionParams(DDPGParams):
    """For the algorithms that project every replayed action."""

    @classmethod
    def check_task(
        cls, values: Values, actions: gym.Space[Any], constraint: Constraint | None
    ) -> None:
        super().check_task(values, actions, constraint)
        if constraint is None:
            raise ValueError(NEEDS_A_CONSTRAINT)
        if not constraint.projects_exactly:
            raise ValueError(
                "projects every replayed action, and a solver would take far too long. Give "
                f"{constraint.description['type']} a project() method, or use flowpg_ddpg or ddpg"
            )


class NFWPOParams(ProjectionParams):
    frank_wolfe_step: Annotated[Real, Search(0.005, 0.3, log=True)] = Field(
        0.05, gt=0, le=1, description="α: the share of the way to the best feasible action."
    )

    @classmethod
    def default_search(cls, *, limited: bool) -> tuple[str, ...]:
        return (*super().default_search(limited=limited), "frank_wolfe_step")


class FlowPGParams(DDPGParams, FlowSettings):
    flow_seed: Whole = Field(
        0, ge=0, lt=2**32, description="The flow's own seed. All training seeds share that flow."
    )

    @classmethod
    def default_search(cls, *, limited: bool) -> tuple[str, ...]:
        return (*super().default_search(limited=limited), "flow_couplings", "flow_lr")
