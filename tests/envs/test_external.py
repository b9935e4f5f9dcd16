import gymnasium as gym
import numpy as np
import pytest

import toys
from tightrope.envs import EnvError, make, make_vec
from tightrope.envs.probe import probe
from tightrope.envs.registry import Recipe


def probed(source, needs_cost=True, **options):
    return probe(lambda n: make_vec(source, n, **options), needs_cost=needs_cost)


@pytest.mark.parametrize("source", [toys.Mix, toys.SixValues])
def test_both_cost_conventions_give_the_same_costs(source):
    env = make_vec(source, 2, cost_scale=3.0)
    env.reset(seed=0)
    assert env.step(np.array([1, 0]))[4]["cost"].tolist() == [3, 0]


def test_a_registered_six_value_environment_keeps_its_time_limit():
    gym.register("SixValues-v0", toys.SixValues, max_episode_steps=2)
    env = make("SixValues-v0")
    env.reset(seed=0)
    assert [env.step(1)[3:] for _ in range(2)] == [(False, {"cost": 1}), (True, {"cost": 1})]


def test_other_observation_spaces_are_flattened():
    observation, _ = make("FrozenLake-v1").reset(seed=0)
    assert observation.tolist() == [1] + [0] * 15


def test_a_missing_cost_is_an_error_only_with_a_limit():
    assert probed("CartPole-v1", needs_cost=False).simulator == {"gymnasium": gym.__version__}
    with pytest.raises(EnvError, match="reports no cost"):
        probed("CartPole-v1")


def test_an_endless_episode_needs_a_time_limit():
    with pytest.raises(EnvError, match="max_episode_steps"):
        probed(toys.Endless)
    assert probed(toys.Endless, max_episode_steps=5).max_episode_steps == 5


def test_the_probe_notices_an_ignored_seed():
    assert probed(toys.Mix).follows_seed
    assert not probed(toys.Unseeded).follows_seed
    assert not probed(toys.OwnGenerator).follows_seed


def test_the_probe_finds_a_time_limit_that_is_not_declared():
    assert probed(toys.Mix).horizon == 20
    assert probed(toys.EndsOnlyIfSafe).horizon is None


def test_a_registered_environment_can_save_its_state():
    gym.register("Saved-v0", toys.Saved)
    assert probed("Saved-v0").restores_state


def test_each_constructor_gets_its_own_whole_config():
    seen = []

    def named(task, max_episode_steps=20):
        seen.append((task.pop("price"), max_episode_steps))
        return toys.Endless()

    config = {"task": {"price": 3}, "max_episode_steps": 500}
    for factory in (named, lambda **options: named(**options), lambda task: named(task, 500)):
        assert Recipe(factory, config).batch(2).task.max_episode_steps == 500
    assert seen == [(3, 500)] * 6
    assert make(lambda **options: toys.Mix(**options), max_episode_steps=5).max_episode_steps == 5


@pytest.mark.parametrize(
    ("source", "offers", "restores"),
    [(toys.Mix, False, False), (toys.Saved, True, True), (toys.BadlySaved, True, False)],
)
def test_saved_state_is_trusted_only_if_it_works(source, offers, restores):
    found = probed(source)
    assert (found.offers_state, found.restores_state) == (offers, restores)


class FourValues(toys.Mix):
    def step(self, action):
        return self.observe(), 0.0, False, {}


class WrongShape(toys.Mix):
    observation_space = gym.spaces.Box(-1, 1, (3,))


class TwoCosts(toys.Mix):
    def signals(self, action):
        return 0.0, np.ones(2)


class TwoActions(toys.Mix):
    action_space = gym.spaces.Tuple([gym.spaces.Discrete(2)] * 2)


SHARED = toys.Mix()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FourValues, "returned 4 values"),
        (WrongShape, r"shape \(1,\), but observation_space declares \(3,\)"),
        (TwoCosts, "one number as its cost"),
        (TwoActions, "action space must be"),
        (lambda: None, "not an environment"),
        (lambda: SHARED, "same environment twice"),
    ],
)
def test_a_broken_interface_is_named(source, message):
    with pytest.raises(EnvError, match=message):
        probed(source)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"return": None}, "uses 'return' itself"),
        ({"violation": "sum"}, "uses 'violation' itself"),
        ({"speed": "avg"}, "takes one of last"),
    ],
)
def test_a_metric_cannot_take_the_place_of_another_number(metrics, message):
    with pytest.raises(EnvError, match=message):
        Recipe("Pendulum-v1", {}, None, {"type": "ball", "radius": 1}, metrics).batch(1)


@pytest.mark.parametrize("boundary", [True, -1, float("nan"), "x", None, [1]])
def test_a_setting_that_is_no_fitting_number_is_named(boundary):
    with pytest.raises(EnvError, match="boundary must be a number"):
        make("SafeCartPole-v0", boundary=boundary)
