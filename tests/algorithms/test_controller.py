import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightrope.algorithms.ppo.controller import ControllerState, pid_update
from tightrope.algorithms.ppo.params import PPOParams

COSTS = st.lists(st.floats(0, 1e4), min_size=1, max_size=30)


def states(costs, limit=10, **params):
    state, seen = ControllerState(), []
    for cost in costs:
        state = pid_update(state, cost, limit, PPOParams(**{"kp": 0, "ki": 0, "kd": 0} | params))
        seen.append(state)
    return seen


def multipliers(*args, **kwargs):
    return [state.multiplier for state in states(*args, **kwargs)]


def test_the_three_terms_follow_the_equations():
    # Δ = 1, 2, −0.5;  I = 1, 3, 2.5;  D = 0, 1, 0.
    seen = states([20, 30, 5], kp=2, ki=0.1, kd=5)
    assert [[own.p, own.i, own.d] for own in seen] == [
        pytest.approx(terms) for terms in ([2, 0.1, 0], [4, 0.3, 5], [-1, 0.25, 0])
    ]
    assert [own.multiplier for own in seen] == pytest.approx([2.1, 9.3, 0])


def test_the_integral_stores_no_credit_for_being_safe():
    assert multipliers([0, 0, 0, 20], ki=1) == [0, 0, 0, 1]


def test_the_set_point_is_a_share_of_the_limit():
    assert multipliers([8], kp=1, set_point=0.5) == pytest.approx([0.3])


def test_each_smoothing_acts_on_its_own_term():
    assert multipliers([10, 30, 30], kp=1, p_smoothing=0.5) == [0, 1, 1.5]
    assert multipliers([10, 30, 30], kd=1, d_smoothing=0.5) == [0, 1, 0.5]
    assert multipliers([10, 20, 30, 40], kd=1, d_delay=2) == [0, 1, 2, 2]
    assert multipliers([10, 30, 30], ki=1, p_smoothing=0.5, d_smoothing=0.5) == [0, 2, 4]


@given(COSTS, st.sampled_from([0, 25]), st.sampled_from([1e-6, 0.3, 1e6]))
def test_lambda_is_finite_and_does_not_depend_on_the_scale_of_the_cost(costs, limit, scale):
    costs = [round(cost, 3) for cost in costs]
    gains = {"kp": 1, "ki": 0.2, "kd": 0.3, "set_point": 0.8}
    plain = multipliers(costs, limit, **gains)
    assert all(0 <= own < math.inf for own in plain)
    scaled = multipliers([cost * scale for cost in costs], limit * scale, **gains)
    assert scaled == pytest.approx(plain, abs=1e-9)
