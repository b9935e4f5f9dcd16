"""The parameters of PID-Lagrangian PPO."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from tightrope.algorithms.params import Real, RolloutParams, Search, Values, Whole, Width
from tightrope.envs import Constraint


class PPOParams(RolloutParams):
    """The gains act on the cost's error as a share of the limit, once an iteration."""

    kp: Annotated[Real, Search(0.03, 3, log=True)] = Field(
        1.0, ge=0, description="Proportional gain: λ for a cost one limit above the set point."
    )
    ki: Annotated[Real, Search(0.01, 1, log=True, iterations=40)] = Field(
        0.2, ge=0, description="Integral gain: λ gained each iteration at that cost."
    )
    kd: Annotated[Real, Search(0.03, 3, log=True)] = Field(
        0.3, ge=0, description="Derivative gain: λ for a rise in cost of one limit."
    )
    set_point: Annotated[Real, Search(0.4, 1)] = Field(
        1.0,
        ge=0,
        le=1,
        description="The cost that the controller aims at, as a share of the limit.",
    )
    p_smoothing: Annotated[Real, Search(0, 0.95)] = Field(
        0.0, ge=0, lt=1, description="Weight of the past in the error that Kp sees."
    )
    d_smoothing: Annotated[Real, Search(0, 0.95)] = Field(
        0.0, ge=0, lt=1, description="Weight of the past in the cost that Kd sees."
    )
    d_delay: Annotated[Whole, Search(1, 15)] = Field(
        1, ge=1, le=1000, description="Iterations over which the rise in cost is taken."
    )
    fixed_lambda: Annotated[Real | None, Search(0.01, 100, log=True)] = Field(
        None,
        ge=0,
        description="A constant λ, in reward per unit of cost. Turns off controller and balance.",
    )
    balance: bool = Field(
        True, description="Scale the cost's policy gradient to the size of the reward's."
    )
    balance_smoothing: Real = Field(
        0.9, ge=0, lt=1, description="Weight of the past in the two norms that balance compares."
    )
    lr: Annotated[Real, Search(1e-4, 3e-3, log=True)] = Field(
        1e-3, gt=0, description="Adam's learning rate, for the actor and both critics."
    )
    anneal_steps: Whole | None = Field(
        None, ge=1, description="Environment steps over which lr falls linearly to 0."
    )
    epochs: Annotated[Whole, Search(3, 15)] = Field(
        10, ge=1, le=1000, description="Passes over each batch."
    )
    minibatch_size: Annotated[Whole, Search(64, 1024, log=True)] = Field(
        256, ge=1, description="The most samples in a gradient step; a batch is split evenly."
    )
    hidden: list[Width] = Field(
        [64, 64], max_length=16, description="Widths of the tanh layers of each network."
    )
    gamma: Annotated[Real, Search(0.95, 0.999)] = Field(
        0.99, ge=0, le=1, description="Discount of both critics. Scores are never discounted."
    )
    gae_lambda: Annotated[Real, Search(0.8, 0.99)] = Field(
        0.95, ge=0, le=1, description="Trace of generalised advantage estimation."
    )
    clip: Annotated[Real, Search(0.1, 0.3)] = Field(
        0.2, gt=0, description="How far the probability ratio may move from 1."
    )
    kl_penalty: Annotated[Real, Search(0.1, 3, log=True)] = Field(
        1.0, ge=0, description="Weight of the KL divergence from the last policy. 0 is plain PPO."
    )
    entropy: Annotated[Real, Search(1e-4, 0.03, log=True)] = Field(
        0.0, ge=0, description="Weight of the entropy bonus."
    )
    max_grad_norm: Real = Field(0.5, gt=0, description="Bound on each network's gradient norm.")
    initial_log_std: Annotated[Real, Search(-1.5, 0)] = Field(
        -0.5, ge=-10, le=3, description="Log of the first action noise, for actions in [−1, 1]."
    )
    sharpen: Annotated[Real, Search(4, 32, log=True)] = Field(
        0.0,
        ge=-100,
        le=100,
        description="Steepness of further inputs that rise near each reading's upper bound.",
    )
    deterministic: bool = Field(
        False, description="Score and export the most likely action, not a sampled one."
    )

    @property
    def scored_as_trained(self) -> bool:
        return not self.deterministic

    @classmethod
    def default_search(cls, *, limited: bool) -> tuple[str, ...]:
        return ("kp", "ki", "kd", "set_point") if limited else ("lr", "gae_lambda", "kl_penalty")

    @classmethod
    def without_effect(
        cls, values: Values, constraint: Constraint | None, *, limited: bool
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        if not limited or None not in values("fixed_lambda"):
            controller = ("kp", "ki", "kd", "set_point", "p_smoothing", "d_smoothing", "d_delay")
            yield "with no cost_limit, or a fixed λ", controller
