"""Each sampler against the exact uniform distribution. The seeds are fixed, so none can flake."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

from sets import CONVEX, Set, constraint_for, random_states
from tightrope.algorithms.flow.samplers.choice import sample_actions, sample_pairs
from tightrope.algorithms.flow.samplers.psdd import psdd_of
from tightrope.envs import make_vec
from tightrope.envs.errors import ConstraintError

LEVEL = 1e-3
NO_STATE = np.empty((20_000, 0))


def drawn(constraint, sampler, states=NO_STATE):
    return sample_actions(constraint, states, np.random.default_rng(0), sampler)


def assert_uniform(values):
    assert stats.kstest(values, "uniform").pvalue > LEVEL


@pytest.mark.parametrize(("sampler", "size"), [("rejection", 2), ("hmc", 2), ("hmc", 20)])
def test_a_ball_is_filled_evenly(sampler, size):
    ball = constraint_for(Set({"type": "ball", "radius": 0.3}, size=size))
    actions = drawn(ball, sampler, NO_STATE[:5000])
    assert_uniform((np.linalg.norm(actions, axis=1) / 0.3) ** size)
    assert_uniform(np.arctan2(actions[:, 0], actions[:, -1]) / (2 * np.pi) + 0.5)


@pytest.mark.parametrize("sampler", ["rejection", "hmc"])
def test_a_long_thin_diamond_is_filled_evenly(sampler):
    # With Σ|wᵢaᵢ| ≤ 1 well inside the box, each |wᵢaᵢ| is Beta(1, n).
    weights = [1, 30, 900]
    actions = drawn(
        constraint_for(Set({"type": "weighted_l1", "limit": 1, "weights": weights})), sampler
    )
    for column in np.abs(actions * weights).T:
        assert_uniform(stats.beta(1, 3).cdf(column))


@pytest.mark.parametrize("sampler", ["rejection", "hmc"])
def test_sets_that_are_not_convex_are_filled_evenly(sampler):
    radius = np.linalg.norm(drawn(constraint_for("ring"), sampler, NO_STATE[:4000]), axis=1)
    assert_uniform((radius**2 - 0.4**2) / (0.8**2 - 0.4**2))
    on_left = drawn(constraint_for("islands"), sampler, NO_STATE[:4000])[:, 0] < 0
    assert stats.binomtest(on_left.sum(), 4000, 0.2).pvalue > LEVEL


@pytest.mark.parametrize("sampler", ["rejection", "hmc"])
@pytest.mark.parametrize("name", CONVEX)
def test_agrees_with_plain_rejection_from_the_action_space(name, sampler):
    constraint, rng = constraint_for(name), np.random.default_rng(1)
    states = random_states(constraint, 1, rng).repeat(300_000, axis=0)
    draws = rng.uniform(constraint.low, constraint.high, (len(states), constraint.size))
    exact = draws[constraint.overshoot(draws, states) <= 0]
    ours = drawn(constraint, sampler, states[:2000])
    for view in (*np.eye(constraint.size), rng.normal(size=constraint.size)):
        assert stats.ks_2samp(ours @ view, exact @ view).pvalue > LEVEL / 10
    depths = (constraint.overshoot(own, states[: len(own)]) for own in (ours, exact))
    assert stats.ks_2samp(*depths).pvalue > LEVEL


@pytest.mark.parametrize(("size", "slack"), [(10, 1e-3), (4, 1e-6)])
def test_hmc_crosses_a_thin_slanted_set(size, slack):
    # Shares that sum to about 1. Each is Beta(1, n − 1).
    settings = {"type": "linear", "A": [[1] * size, [-1] * size], "b": [1 + slack, slack - 1]}
    actions = drawn(constraint_for(Set(settings, size=size, low=0)), "hmc", NO_STATE[:3000])
    for column in actions.T:
        assert_uniform(stats.beta(1, size - 1).cdf(column))


def test_an_allocation_too_large_for_a_psdd_is_sampled_by_rejection():
    large = constraint_for(Set({"type": "allocation", "total": 2e4}, low=0, high=2e4))
    assert_uniform(stats.beta(1, 2).cdf(drawn(large, "auto", NO_STATE[:3000])[:, 2] / 2e4))


def test_states_with_little_room_are_not_dropped():
    states, _ = sample_pairs(constraint_for("l1"), 5000, np.random.default_rng(0))
    assert_uniform(stats.norm(0, 15).cdf(states.ravel()))


def models(constraint):
    diagram = psdd_of(constraint)
    return diagram._shares[diagram._root] * 2**diagram._variables


def test_the_psdd_counts_and_covers_the_bike_allocations():
    bikes = make_vec("BikeSharing-v0", 1).task.constraint
    assert models(bikes) == 23_751 == math.comb(29, 4)
    counts = Counter(map(bytes, drawn(bikes, "psdd", np.empty((500_000, 0))).astype(np.uint8)))
    assert len(counts) == 23_751
    assert stats.chisquare(list(counts.values())).pvalue > LEVEL


@pytest.mark.parametrize("sampler", ["rejection", "psdd"])
def test_every_allocation_is_equally_likely(sampler):
    low, high = [0, 1, -2, 3], [4, 1, 5, 9]
    settings = {"type": "allocation", "total": 9, "low": low, "high": high}
    constraint = constraint_for(Set(settings, size=4, low=-10, high=10))
    ranges = (range(a, b + 1) for a, b in zip(low, high, strict=True))
    counts = Counter(map(tuple, drawn(constraint, sampler).tolist()))
    assert set(counts) == {own for own in product(*ranges) if sum(own) == 9}
    assert models(constraint) == len(counts)
    assert stats.chisquare(list(counts.values())).pvalue > LEVEL


def test_hopeless_rejection_is_an_error_unless_hmc_may_take_over():
    ball = constraint_for(Set({"type": "ball", "radius": 0.5}, size=25))
    with pytest.raises(ConstraintError, match=r"accepts almost nothing.*flow_sampler: auto"):
        drawn(ball, "rejection")
    assert not ball.violation(drawn(ball, "auto", NO_STATE[:100]), NO_STATE[:100]).any()


@pytest.mark.parametrize(
    ("own", "sampler", "message"),
    [
        ("ball", "psdd", "psdd cannot sample continuous actions"),
        ("allocation", "hmc", "hmc cannot sample whole-number actions"),
        (Set({"type": "linear", "A": [[1, 1, 1], [-1, -1, -1]], "b": 0}), "auto", "no volume"),
        (Set({"type": "allocation", "total": 1e4}, size=5, low=0, high=1e4), "psdd", "too large"),
        (
            Set({"type": "allocation", "total": 1e4}, size=12, low=0, high=1e4),
            "auto",
            "large.*nothing",
        ),
    ],
)
def test_a_sampler_that_cannot_serve_says_why(own, sampler, message):
    with pytest.raises(ConstraintError, match=message):
        drawn(constraint_for(own), sampler)
