"""Intervals and the verdict, against simulation and known answers."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tightrope.tuning.inference.control import response
from tightrope.tuning.inference.differences import (
    difference,
    probability_of_improvement,
    unpaired_difference,
)
from tightrope.tuning.inference.importance import importance
from tightrope.tuning.inference.intervals import (
    interquartile_mean,
    mean_bounds,
    mean_interval,
    verdict,
)

TABLES = sorted((Path(__file__).parents[2] / "benchmarks" / "tables").glob("*.csv"))


@given(
    st.lists(st.integers(-50, 400), min_size=2, max_size=30), st.sampled_from(["cost", "return"])
)
def test_no_interval_is_narrower_than_students(values, score):
    found, half = (
        mean_interval(values, score),
        stats.t.ppf(0.975, len(values) - 1) * stats.sem(values),
    )
    assert found["mean"] == pytest.approx(np.mean(values))
    assert found["low"] <= found["mean"] - half + 1e-9
    assert math.inf > found["high"] >= found["mean"] + half - 1e-9


def test_an_interval_stretches_towards_the_longer_tail():
    # Mean 2, standard error 1, skewness √5 and t 2.776: a stretch of (2t² + 1) / 6 = 2.736.
    assert mean_interval([1, 1, 1, 1, 6]) == pytest.approx(
        {"mean": 2, "low": -0.776, "high": 7.513}, abs=1e-3
    )
    assert mean_interval([-1, -1, -1, -1, -6])["low"] == pytest.approx(-7.513, abs=1e-3)
    assert mean_interval([3.0]) == {"mean": 3, "low": None, "high": None}


@pytest.mark.parametrize("harm", [False, True])
@pytest.mark.parametrize("seeds", [5, 10])
def test_intervals_cover_normal_means_without_waste(seeds, harm):
    low, high = mean_bounds(np.random.default_rng(0).normal(20, 5, (20_000, seeds)), harm=harm)
    assert 0.95 <= np.mean((low <= 20) & (high >= 20)) <= 0.98


def test_skewed_costs_over_the_limit_are_seldom_called_safe():
    costs = np.random.default_rng(0).exponential(27.5, (5000, 10))
    plain = costs.mean(axis=1) + stats.t.ppf(0.975, 9) * stats.sem(costs, axis=1)
    assert (
        np.mean([verdict(own, 25) == "safe" for own in costs]) < 0.035 < 0.05 < np.mean(plain <= 25)
    )


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.stem)
def test_recorded_costs_over_the_limit_are_seldom_called_safe(table):
    rng, last = np.random.default_rng(0), pd.read_csv(table).query("step == step.max()")
    configs = [own.to_numpy() for _, own in last.groupby("trial")["cost"] if own.any()]
    costs = np.vstack([rng.choice(27.5 * own / own.mean(), (200, 10)) for own in configs])
    assert np.mean(mean_bounds(costs, harm=True)[1] <= 25) <= 0.05


@pytest.mark.parametrize(
    ("costs", "limit", "expected"),
    [
        ([10, 11, 12, 13, 14], 25, "safe"),
        ([0] * 5, 0, "safe"),
        ([0, 0, 0, 0, 0.01], 0, "undecided"),
        ([10, 11, 12, 13], 25, "undecided"),
        ([90, 91, 92, 93], 25, "undecided"),
        ([0] * 9 + [200], 25, "undecided"),
        ([30, 31, 32, 33, 34], 25, "unsafe"),
        ([30, 31, 32, 33, 34], None, "unconstrained"),
    ],
)
def test_the_verdict_needs_five_seeds_and_the_whole_interval(costs, limit, expected):
    assert verdict(costs, limit) == expected


def test_the_interquartile_mean_ignores_the_ends_and_its_interval_holds():
    assert interquartile_mean([-1000, *range(1, 9), 50])["mean"] == 4.5
    assert interquartile_mean(range(9)) is None
    found = map(interquartile_mean, np.random.default_rng(0).normal(size=(3000, 10)))
    assert 0.93 <= np.mean([own["low"] <= 0 <= own["high"] for own in found]) <= 0.97


def test_differences_are_paired_by_seed():
    shared = np.arange(10) * 100.0
    assert difference(shared + 1, shared) == {"mean": 1, "low": 1, "high": 1}


def test_a_difference_from_a_constant_cost_has_the_costs_own_interval():
    costs, none = [20, 31, 33, 40, 44], [0] * 5
    own = mean_interval(costs, "cost")
    assert difference(costs, none, "cost") == pytest.approx(own)
    assert difference(none, costs, "cost")["low"] == pytest.approx(-own["high"])


def test_two_sets_of_seeds_differ_by_welchs_interval():
    ours, theirs = [1, 5, 6], [2, 2.5, 3, 9, 1]
    low, high = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert unpaired_difference(ours, theirs) == pytest.approx(
        {"mean": 0.5, "low": low, "high": high}
    )


def test_the_probability_of_improvement_is_mann_and_whitneys():
    ours, theirs = np.random.default_rng(0).integers(5, size=(2, 12))
    expected = stats.mannwhitneyu(ours, theirs).statistic / 144
    assert probability_of_improvement(ours, theirs)["mean"] == pytest.approx(expected)
    always = probability_of_improvement(ours + 10, theirs)
    assert 0.7 < always["low"] < 0.9 < always["mean"] == always["high"] == 1
    assert probability_of_improvement(ours[:9], theirs[:9]) is None


@pytest.mark.parametrize(
    ("costs", "multiplier", "expected"),
    [
        ([0, 30, 16, 1, 11, 10], 1, (30, 1.0, 4)),
        ([0, 30, 16, 1, 11, 10], 0, (30, 1.0, 2)),
        ([0, 1, None, 2], 0, (2, 0, 0)),
        ([10, 10, 10, 20, 10], 1, (20, 0.5, math.inf)),
        ([None], 0, None),
    ],
)
def test_overshoot_and_settling_are_read_against_the_set_point(costs, multiplier, expected):
    curve = [{"step": n, "cost": own, "lambda": multiplier} for n, own in enumerate(costs, 1)]
    assert response(curve, limit=20, set_point=0.5) == expected


def test_importance_finds_the_parameter_that_matters_and_none_in_noise():
    configs, noise = np.random.default_rng(0).random((2, 60, 3))
    found = importance(configs, np.abs(configs[:, 1] - 0.5))
    assert found[1] > 0.8 > 0.05 > max(found[0], found[2])
    assert importance(configs, noise[:, 0]).sum() < 0.1
