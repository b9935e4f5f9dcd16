import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tightrope.algorithms.maths.adam import Adam, clip_rows
from tightrope.algorithms.maths.advantages import gae
from tightrope.algorithms.maths.distributions import Categorical
from tightrope.algorithms.maths.moments import Moments
from tightrope.algorithms.maths.regret import CostRegret


def column(*values):
    return np.array(values)[:, None]


@pytest.mark.parametrize(
    ("terminated", "truncated", "expected"),
    [
        # δ = 1 + 0.5·next − value = (1, 4, 0); each step carries 0.25 of the next advantage.
        (False, False, [2.0, 4.0, 0.0]),
        # A time-out keeps the value of the true last observation, 10.
        (False, True, [2.0, 4.0, 0.0]),
        (True, False, [0.75, -1.0, 0.0]),
        (True, True, [0.75, -1.0, 0.0]),
    ],
)
def test_gae_bootstraps_on_a_time_out_and_not_on_termination(terminated, truncated, expected):
    advantages = gae(
        column(1.0, 1.0, 1.0),
        column(1.0, 2.0, 3.0),
        column(2.0, 10.0, 4.0),
        terminated=column(False, terminated, False),
        truncated=column(False, truncated, False),
        gamma=0.5,
        trace=0.5,
    )
    assert advantages[:, 0].tolist() == expected


def test_gae_carries_nothing_across_a_time_out():
    zeros, never = column(0.0, 0.0), column(False, False)
    options = {"terminated": never, "gamma": 1.0, "trace": 1.0}
    assert gae(column(0.0, 5.0), zeros, zeros, truncated=never, **options)[0] == 5
    assert gae(column(0.0, 5.0), zeros, zeros, truncated=column(True, False), **options)[0] == 0


def test_adam_and_clipping_equal_torchs():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(2, 5))
    adam = Adam(weights)
    rows = [torch.tensor(row, requires_grad=True) for row in weights]
    optimiser = torch.optim.Adam(rows, lr=0.1)
    for _ in range(200):
        gradient = rng.normal(size=(2, 5)) * [[0.1], [10]]
        for row, own in zip(rows, gradient, strict=True):
            row.grad = torch.tensor(own)
            torch.nn.utils.clip_grad_norm_(row, 1.0)
        optimiser.step()
        clip_rows(gradient, 1.0)
        adam.step(gradient, lr=0.1)
    np.testing.assert_allclose(weights, torch.stack(rows).detach(), atol=1e-6)


@given(st.lists(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=5), min_size=1, max_size=5))
def test_moments_do_not_depend_on_how_rows_are_batched(batches):
    moments = Moments(np.zeros(1), np.ones(1))
    for batch in batches:
        moments = moments.including(column(*batch))
    rows = np.concatenate(batches)
    np.testing.assert_allclose(
        [*moments.mean, *moments.variance], [rows.mean(), rows.var()], atol=1e-6
    )


def test_categorical_samples_follow_the_softmax():
    logits = np.log(column(0.1, 0.3, 0.6))
    noise = Categorical.noise(np.random.default_rng(0), (3, 50_000))
    shares = np.bincount(Categorical.sample(logits, None, noise)) / 50_000
    np.testing.assert_allclose(shares, [0.1, 0.3, 0.6], atol=0.01)


@pytest.mark.parametrize(
    ("iterations", "expected"),
    [
        ([(100, 35), (200, 5), (400, 30)], (10 * 100 + 5 * 200) / 400),
        ([(100, None), (200, 35), (300, 0)], 10 * 200 / 300),
        ([(100, 0), (200, 35), (300, None)], 10 * 200 / 300),
        ([(100, None)], None),
    ],
)
def test_regret_is_the_excess_weighted_by_steps(iterations, expected):
    regret = CostRegret()
    for steps, cost in iterations:
        regret = regret.after(steps, cost, limit=25)
    assert regret.value == pytest.approx(expected)
