"""The PID controller that sets the Lagrange multiplier λ."""

from dataclasses import dataclass

from tightrope.algorithms.ppo.params import PPOParams


@dataclass(frozen=True)
class ControllerState:
    """The three terms of λ, each with its gain applied, and what the next update needs."""

    p: float = 0.0
    i: float = 0.0
    d: float = 0.0
    error: float | None = None
    recent_costs: tuple[float, ...] = ()
    peak_cost: float = 0.0

    @property
    def multiplier(self) -> float:
        """λ = max(0, Kp·Δ + Ki·I + Kd·D)."""
        return max(0.0, self.p + self.i + self.d)


def pid_update(
    state: ControllerState, cost: float, limit: float, params: PPOParams
) -> ControllerState:
    """The state after an iteration whose mean episode cost J is `cost`.

        Δ = (J − set_point·limit) / unit    I = max(0, I + Δ)    D = max(0, J − J_before) / unit

    The unit is the limit, so that gains do not depend on the scale of the cost. For a limit of 0
    it is the largest J so far. P sees a moving average of Δ, and D one of J, `d_delay` updates
    apart. Each average starts at its first value.
    """
    peak = max(state.peak_cost, cost)
    unit = limit or peak or 1.0
    error = (cost - params.set_point * limit) / unit
    smooth_error = smoothed(state.error, error, params.p_smoothing)
    last = state.recent_costs[-1] if state.recent_costs else None
    costs = (*state.recent_costs[-params.d_delay :], smoothed(last, cost, params.d_smoothing))
    return ControllerState(
        p=params.kp * smooth_error,
        i=max(0.0, state.i + params.ki * error),
        d=params.kd * max(0.0, costs[-1] - costs[0]) / unit,
        error=smooth_error,
        recent_costs=costs,
        peak_cost=peak,
    )


def smoothed(average: float | None, value: float, past_weight: float) -> float:
    """An exponential moving average that starts at its first value."""
    return value if average is None else past_weight * average + (1 - past_weight) * value
