import itertools
from pathlib import Path

import cvxpy as cp
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sets import CONVEX, OBSERVATIONS, Set, constraint_for, random_states
from tightrope.envs import make
from tightrope.envs.constraints.building import attach
from tightrope.envs.constraints.checks import check_constraint
from tightrope.envs.constraints.multiplier import first_within
from tightrope.envs.errors import ConstraintError
from tightrope.envs.probe import probe
from tightrope.envs.registry import Recipe

SOLVER = {"solver": cp.CLARABEL, "tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def solved(name, constraint, state, objective):
    x = cp.Variable(constraint.size)
    conditions = [x >= constraint.low, x <= constraint.high, CONVEX[name].holds(x, state)]
    cp.Problem(cp.Minimize(objective(x)), conditions).solve(**SOLVER)
    return x.value


@pytest.mark.parametrize("name", CONVEX)
def test_projection_and_maximiser_agree_with_a_general_solver(name):
    constraint, rng = constraint_for(name), np.random.default_rng(0)
    states = random_states(constraint, 25, rng)
    points = rng.normal(0, 1.2, (25, constraint.size))
    points[:4, 0] = 0
    nearest, furthest = constraint.project(points, states), constraint.maximise(points, states)
    assert constraint.overshoot(nearest, states).max() < 1e-9
    assert constraint.overshoot(furthest, states).max() < 1e-9
    for point, state, near, far in zip(points, states, nearest, furthest, strict=True):
        expected = solved(name, constraint, state, lambda x, p=point: cp.sum_squares(x - p))
        np.testing.assert_allclose(near, expected, atol=1e-5)
        best = solved(name, constraint, state, lambda x, p=point: -p @ x)
        assert far @ point == pytest.approx(best @ point, abs=1e-6)


@pytest.mark.parametrize("name", CONVEX)
def test_centre_gauge_and_bounds_describe_the_set(name):
    constraint, rng = constraint_for(name), np.random.default_rng(1)
    states = random_states(constraint, 200, rng)
    centres, directions = constraint.centre(states), rng.normal(size=(200, constraint.size))
    assert constraint.overshoot(centres, states).max() < -1e-3
    edge = centres + directions / constraint.gauge(directions, centres, states)[:, None]
    np.testing.assert_allclose(constraint.overshoot(edge, states), 0, atol=1e-9)
    low, high = constraint.bounds(states)
    furthest = constraint.maximise(directions, states)
    assert ((low - 1e-6 <= furthest) & (furthest <= high + 1e-6)).all()


def test_allocations_agree_with_trying_them_all():
    space = gym.spaces.Box(0, np.array([6, 3, 5, 9], np.float32))
    constraint = attach(
        {"type": "allocation", "total": 13, "low": [1, 0, 0, 2]}, space, OBSERVATIONS
    )
    every = np.array(list(itertools.product(range(1, 7), range(4), range(6), range(2, 10))))
    every = every[every.sum(axis=1) == 13]
    rng, states = np.random.default_rng(0), np.empty((600, 0))
    points = np.concatenate([rng.normal(3, 5, (400, 4)), rng.integers(-2, 12, (200, 4))])
    nearest, furthest = constraint.project(points, states), constraint.maximise(points, states)
    assert not constraint.violation([*nearest, *furthest], np.empty((1200, 0))).any()
    least = ((points[:, None] - every) ** 2).sum(axis=2).min(axis=1)
    np.testing.assert_allclose(((points - nearest) ** 2).sum(axis=1), least, atol=1e-9)
    np.testing.assert_allclose((points * furthest).sum(axis=1), (points @ every.T).max(axis=1))


@pytest.mark.parametrize("name", [*CONVEX, "allocation", "exact ring"])
@given(seed=st.integers(0, 999), far=st.sampled_from([1, 30, 1e6, 1e30, 1e300]))
def test_what_is_executed_is_feasible_in_its_own_type_and_stays_as_it_is(name, seed, far):
    constraint, rng = constraint_for(name), np.random.default_rng(seed)
    states = random_states(constraint, 8, rng) * (far if "power" in name or "l1" in name else 1)
    proposed = rng.normal(size=(8, constraint.size)) * rng.choice([0.1, 1, far], (8, 1))
    executed, violation = constraint.enforce(proposed, states)
    assert executed.dtype == np.float32
    assert constraint.overshoot(executed.astype(float), states).max() <= 1e-6
    np.testing.assert_allclose(executed[violation == 0], proposed[violation == 0], atol=1e-5)
    again, charged = constraint.enforce(executed, states)
    np.testing.assert_array_equal(again, executed)
    assert not charged.any()


def test_the_tolerance_is_a_millionth():
    constraint = make("ConstrainedReacher-v0").unwrapped.constraint
    actions = np.array([[0.05**0.5 + over, 0] for over in (0, 9e-7, 1.1e-6, 0.1)])
    violations = constraint.violation(actions, np.empty((4, 0)))
    np.testing.assert_allclose(violations, [0, 0, 1.1e-6, 0.1])


def test_a_non_convex_set_needs_only_its_excess():
    searched, exact = constraint_for("ring"), constraint_for("exact ring")
    points, states = np.random.default_rng(0).uniform(-1, 1, (60, 2)), np.empty((60, 0))
    executed, violation = searched.enforce(points, states)
    assert 10 < (violation > 0).sum() < 60
    np.testing.assert_allclose(executed, exact.enforce(points, states)[0], atol=1e-4)
    assert not searched.violation(executed, states).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"type": "bal", "radius": 1}, "Did you mean 'ball'"),
        ({"radius": 1}, "type is required"),
        ({"type": "ball"}, "missing a required argument: 'radius'"),
        ({"type": "ball", "radious": 1}, "Did you mean 'radius'"),
        ({"type": "ball", "radius": "big"}, "radius must be a number"),
        ({"type": "ball", "radius": -1}, "feasible set is empty"),
        ({"type": "ball", "radius": 1, "centre": [3, 3]}, "feasible set is empty"),
        ({"type": "ball", "radius": 1, "centre": [0, 0, 0]}, "3 values, but the action has 2"),
        ({"type": "ball", "radius": {"observation": 7}}, "entry 7 of an observation that has 2"),
        ({"type": "ball", "radius": 1, "states": {"std": 1}}, "states has no effect"),
        ({"type": "box", "low": 0.5, "high": 0.2}, "feasible set is empty"),
        ({"type": "weighted_l1", "limit": -0.1}, "feasible set is empty"),
        ({"type": "linear", "A": [[1, 1], [-1, -1]], "b": [0, -1]}, "feasible set is empty"),
        ({"type": "linear", "A": [[1, 1, 1]], "b": 1}, "3 columns, but the action has 2"),
        ({"type": "linear", "A": [[1, 1], [1]], "b": 1}, "equally long rows"),
        ({"type": "allocation", "total": 9}, "feasible set is empty"),
        ({"type": "sets:Ring", "inner": 0.9, "outer": 0.5}, "feasible set is empty"),
        ({"type": "sets:SaysYesOrNo"}, "must return a number"),
        ({"type": "sets:WronglyProjected"}, r"project\(\) gave .* not inside"),
        ({"type": "toys:Mix"}, "not a subclass"),
        ({"type": "nowhere.py:Ring"}, "there is no file"),
    ],
)
def test_a_wrong_constraint_is_refused_with_its_cause(settings, message, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1] / "support")
    with pytest.raises(ConstraintError, match=message):
        probe(Recipe("toys:Aim", {}, None, settings).batch, needs_cost=False)


@pytest.mark.parametrize(("size", "total"), [(3, 100), (5, 100), (5, 1000)])
def test_an_equality_is_met_in_float32_right_beside_the_projection(size, total):
    settings = {"type": "linear", "A": [[1] * size, [-1] * size], "b": [total, -total]}
    constraint, states = (
        constraint_for(Set(settings, size=size, low=0, high=total)),
        np.empty((300, 0)),
    )
    proposed = np.random.default_rng(0).uniform(0, total, (300, size))
    executed, _ = constraint.enforce(proposed, states)
    assert not constraint.violation(executed, states).any()
    np.testing.assert_allclose(executed, constraint.project(proposed, states), atol=1e-5 * total)


def test_a_set_that_float32_cannot_meet_is_not_called_empty():
    point = constraint_for(Set({"type": "box", "low": 300.1, "high": 300.1}, high=400))
    with pytest.raises(ValueError, match="float32 is too coarse"):
        point.enforce(np.zeros((1, 3)), np.empty((1, 0)))


@pytest.mark.parametrize("scale", [1, 1e4, 1e6])
def test_a_polytopes_centre_is_inside_whatever_the_scales_of_the_actions(scale):
    space = gym.spaces.Box(np.float32([0, 0]), np.float32([1, scale]))
    triangle = attach({"type": "linear", "A": [[1, 1 / scale]], "b": 0.2}, space, OBSERVATIONS)
    np.testing.assert_allclose(
        triangle.centre(np.empty((1, 0))) / [1, scale], 0.2 / (2 + 2**0.5), rtol=1e-3
    )


def test_rounding_a_proposal_favours_no_entry_of_an_allocation():
    constraint, states = constraint_for("allocation"), np.empty((5000, 0))
    actions = np.random.default_rng(0).normal(2.25, 0.4, (5000, 4)).clip(0, 4)
    executed, violation = constraint.enforce(constraint.whole(actions, states), states)
    np.testing.assert_array_equal(executed, constraint.project(actions, states))
    np.testing.assert_array_equal(violation == 0, abs(actions.sum(axis=1) - 9) <= 0.5)


def test_a_users_methods_may_edit_their_arguments_and_assume_an_infeasible_action():
    disc, states = constraint_for(Set({"type": "sets:Careless"}, size=2)), np.zeros((2, 1))
    actions = np.array([[0.3, 0.2], [1.0, 0.2]])
    for nearest in (disc.project(actions, states), disc.enforce(actions, states)[0]):
        np.testing.assert_allclose(nearest, [[0.3, 0.2], [0.7, 0.2]], atol=1e-6)
    assert actions.tolist() == [[0.3, 0.2], [1.0, 0.2]]


def test_a_side_of_a_box_may_be_left_open():
    box = constraint_for(Set({"type": "box", "low": [0, None, -np.inf]}))
    assert box.project(np.full((1, 3), -5.0), np.empty((1, 0))).tolist() == [[0, -1, -1]]


@pytest.mark.parametrize("count", [2, 20, 21, 22, 137, 600])
def test_a_multiplier_is_found_among_any_number_of_knots(count):
    rng = np.random.default_rng(count)
    knots = rng.normal(size=(50, count)).round(1)

    def used(places):
        return np.maximum(knots[:, None] - places[..., None], 0).sum(axis=2)

    limit = rng.random((50, 1)) * used(knots.min(axis=1, keepdims=True))
    np.testing.assert_allclose(used(first_within(used, knots, limit)), limit, atol=1e-9)


def test_a_budget_near_the_tolerance_passes_the_checks():
    tiny = Set({"type": "weighted_l1", "weights": 1e-5, "limit": 5e-6}, size=1)
    constraint = constraint_for(tiny)
    check_constraint(constraint, states := np.empty((64, 0)))
    assert constraint.maximise(np.ones((1, 1)), states[:1]) == pytest.approx(0.5)
