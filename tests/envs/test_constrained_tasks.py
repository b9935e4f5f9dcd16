import gymnasium as gym
import numpy as np
import pytest

from tightrope.envs import EnvError, make, make_vec
from tightrope.envs.tasks.bikes import allocation_in
from toys import Aim, Effort

#: Each task's rule as the paper states it, from the observation and the action.
RULES = {
    "Reacher": lambda o, a: (a**2).sum() - 0.05,
    "HalfCheetah": lambda o, a: np.abs(o[11:17] * a).sum() - 20,
    "Hopper": lambda o, a: np.maximum(o[8:11] * a, 0).sum() - 10,
    "Walker2d": lambda o, a: np.maximum(o[11:17] * a, 0).sum() - 10,
}


@pytest.mark.parametrize("robot", RULES)
def test_the_simulator_gets_only_feasible_actions_and_the_others_cost_one(robot):
    env, rng, costs = make(f"Constrained{robot}-v0"), np.random.default_rng(0), []
    observation, _ = env.reset(seed=0)
    for _ in range(600):
        action = rng.normal(size=env.action_space.shape) * rng.choice([0.1, 1])
        feasible = RULES[robot](observation, action) <= 1e-6 and abs(action).max() <= 1
        after, _, terminated, truncated, info = env.step(action)
        control = env.unwrapped.data.ctrl
        assert RULES[robot](observation, control) <= 1e-6
        np.testing.assert_array_equal(control, info["executed"])
        assert info["cost"] == (not feasible) == (info["violation"] > 0)
        assert not feasible or np.allclose(control, action)
        costs.append(info["cost"])
        observation = env.reset()[0] if terminated or truncated else after
    assert 100 < sum(costs) < 500


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize("robot", ["Reacher", "HalfCheetah"])
def test_is_gymnasiums_task_on_the_executed_actions(robot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ours, stock = make(f"Constrained{robot}-v0"), gym.make(f"{robot}-v4")
    ours.action_space.seed(0)
    for seed in (1, None, None):
        np.testing.assert_allclose(ours.reset(seed=seed)[0], stock.reset(seed=seed)[0], atol=1e-12)
        for _ in range(50 if robot == "Reacher" else 10):
            observation, reward, *flags, info = ours.step(ours.action_space.sample())
            expected, expected_reward, *expected_flags, _ = stock.step(info["executed"])
            np.testing.assert_allclose(observation, expected, atol=1e-6)
            assert (reward, flags) == (pytest.approx(expected_reward, abs=1e-6), expected_flags)


def test_a_bike_step_worked_out_by_hand():
    demand = [[0, 30, 10], [2, 0, 0], [0, 9, 0]]
    env = make("BikeSharing-v0", stations=3, demand_low=demand, demand_high=demand)
    assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 30, 30, 30, 0]
    observation, reward, *_, info = env.step([20, 35, 35])
    # Station 1 serves 15 + 5 of its 40. Station 2 ends at 35 − 2 + 15 + 9 = 57, and its 22 extra
    # go to station 1, which is nearer than station 3.
    assert observation.tolist() == [40, 2, 9, 24, 35, 31, 1]
    assert (reward, info["cost"]) == (-(20 + 22 + 2 * 10), 0)


@pytest.mark.parametrize("config", [{}, {"stations": 3}, {"stations": 9, "bikes": 301}])
def test_bikes_stay_whole_and_none_is_lost(config):
    env = make_vec("BikeSharing-v0", 4, **config)
    observations, _ = env.reset(seed=0)
    total = config.get("bikes", 30 * config.get("stations", 5))
    env.action_space.seed(0)
    for step in range(100):
        stay = step % 2
        actions = allocation_in(observations) if stay else env.action_space.sample()
        observations, _, _, truncated, info = env.step(actions)
        assert (info["cost"] == 1 - stay).all()
        for held in (info["executed"], allocation_in(observations)):
            assert (held.sum(axis=1) == total).all()
            assert ((held % 1 == 0) & (held >= 0) & (held <= 35)).all()
    assert truncated.all()


def test_demand_is_uniform_from_5_to_24():
    env = make_vec("BikeSharing-v0", 200, stations=2)
    observations, _ = env.reset(seed=0)
    demands = [env.step(allocation_in(observations))[0][:, :2] for _ in range(50)]
    values, counts = np.unique(demands, return_counts=True)
    assert values.tolist() == list(range(5, 25))
    np.testing.assert_allclose(counts, 1000, rtol=0.12)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"stations": 1}, "from 2 to 100"),
        ({"bikes": 176}, "cannot hold 176"),
        ({"capacity": 3.5}, "whole numbers"),
        ({"demand_low": 30}, "above demand_high"),
        ({"demand_high": [[1, 2]]}, "5 rows of 5"),
        ({"constraint": {"type": "ball", "radius": 1}}, "has its own"),
    ],
)
def test_a_wrong_bike_setting_is_named(config, message):
    with pytest.raises(EnvError, match=message):
        make("BikeSharing-v0", **config)


def test_a_violation_adds_to_an_environments_own_cost():
    env = make(Effort, constraint={"type": "box", "high": "0.5"})
    env.reset(seed=0)
    assert [env.step([action])[4]["cost"] for action in (0.25, 0.9)] == [0.0625, 1.25]


def test_an_allocation_reaches_a_whole_number_space_in_its_own_type():
    class Whole(Aim):
        action_space = gym.spaces.MultiDiscrete([4, 6])

    env = make(Whole, constraint={"type": "allocation", "total": 7})
    env.reset(seed=0)
    assert env.step([0.2, 4.9])[4]["executed"].tolist() == [2, 5]


def test_nan_is_never_executed():
    env = make("ConstrainedReacher-v0")
    env.reset(seed=0)
    with pytest.raises(EnvError, match="NaN"):
        env.step([np.nan, 0])
