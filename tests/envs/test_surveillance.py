from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightrope.algorithms import evaluate
from tightrope.envs import TASKS, EnvError, make, make_vec
from tightrope.envs.surveillance.hexes import Hexes

NAME = "PersistentSurveillance-v0"
DECAY = 0.5 ** (1 / 120)


def peaks(baseline, **config):
    played = evaluate(
        TASKS[NAME].baselines[baseline], partial(make_vec, NAME, **config), seed=0, episodes=16
    )
    return played.metrics["peak_score"]


def placed(*hexes, **config):
    """With an agent at the centre of each of those hexes."""
    env = make(NAME, agents=len(hexes), **config)
    env.reset(seed=0)
    scores, _, peak = (state := env.task.get_state())["arrays"]
    env.task.set_state(state | {"arrays": (scores, env.task.hexes.centres[list(hexes)], peak)})
    return env


def test_the_tour_gives_the_published_ideal():
    # Each hex gains 15 in its three ticks. In the long run it fills up, and a lap takes 168 ticks.
    ages = (DECAY ** (3 * np.arange(56))).sum()
    assert (round(15 * ages), round(20 * ages)) == (542, 723)
    np.testing.assert_allclose(peaks("tour", max_episode_steps=56), 15 * ages, atol=1)
    # The third gain spills over 20, so the total is at its highest a tick earlier.
    before_the_third = (20 * ages - 20 * DECAY**165) * DECAY**2 + 20 * DECAY**166 + 10
    np.testing.assert_allclose(peaks("tour"), before_the_third, atol=0.2)
    assert peaks("random").max() < peaks("greedy").min()


@given(st.floats(30, 300))
def test_in_any_world_a_place_has_the_nearest_hex_and_the_tour_is_a_round(side):
    hexes, rng = Hexes(side), np.random.default_rng(0)
    places = rng.uniform(0, side, 400).view(complex)
    assert (hexes.at(places) == np.abs(places[:, None] - hexes.centres).argmin(axis=1)).all()
    tour = hexes.tour()
    assert sorted(tour) == list(range(hexes.count))
    np.testing.assert_allclose(np.abs(hexes.centres[tour] - hexes.centres[np.roll(tour, 1)]), 15)
    corners = hexes.centres.view(float)
    assert -1e-9 < corners.min() <= corners.max() < side + 1e-9


def test_a_move_north_worked_by_hand():
    env = placed(10, half_life=1)
    observation, reward, *_, info = env.step([np.pi / 2])
    # One tick in the old hex, which then halves twice, and two in the new one.
    assert observation.tolist() == [10, 0, 0, 0, 0, 1.25, 0]
    assert (reward, info["peak_score"], info["cost"]) == (11.25, 11.25, 0)
    observation, reward, *_ = env.step([np.pi / 2])
    assert reward == pytest.approx(15 / 4 + 10 + 1.25 / 8 - 11.25)


def test_the_border_stops_an_agent_and_reads_above_20():
    env = placed(0)
    for _ in range(3):
        observation, *_ = env.step([-0.75 * np.pi])
    assert env.task.places.item() == 0
    assert observation.tolist() == [20, 0, 0, 25, 25, 25, 25]


def test_agents_see_each_other_and_a_shared_hex_gains_once():
    env = placed(10, 10, 11, 30)
    assert (env.task.observe()[0] > 20).tolist() == [
        *[[1, 0, 1, 0, 0, 0, 0]] * 2,
        [0, 0, 0, 0, 0, 1, 0],
        [0] * 7,
    ]
    info = env.step(np.full(4, np.pi / 2))[4]
    assert info["clustering"] == 0.5
    assert env.task.scores[0, 10] == pytest.approx(5 * DECAY**2)


def test_a_no_fly_zone_is_seen_costs_and_holds_no_start():
    centre = Hexes(100).centres[11]
    env = placed(10, no_fly=[centre.real - 1, centre.imag - 1, centre.real + 1, centre.imag + 1])
    assert env.task.observe()[0, 7:].tolist() == [0, 0, 1, 0, 0, 0, 0]
    assert [env.step([np.pi / 2])[4]["cost"] for _ in range(3)] == [1, 1, 0]
    assert not make_vec(NAME, 200, no_fly=[0, 0, 80, 100]).reset(seed=0)[0][:, 7].any()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"world_size": 10**6}, "world_size must be a number from 30 to 1,000"),
        ({"half_life": "long"}, "half_life must be a number"),
        ({"agents": 2.5}, "agents must be a whole number"),
        ({"no_fly": "middle"}, r"\[left, bottom, right, top\]"),
        ({"no_fly": [0, 0, 100, 100]}, "some hexes and not all"),
    ],
)
def test_a_wrong_setting_is_named(config, message):
    with pytest.raises(EnvError, match=message):
        make(NAME, **config)
