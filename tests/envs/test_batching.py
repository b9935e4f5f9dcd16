import pickle
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tightrope.envs import TASKS, EnvError, make, make_vec
from toys import Saved

NAVIGATION = ("PointGoal2", "CarCircle1", "PointButton1", "CarPush2", "AntGoal1", "DoggoRun0")
SAMPLE = [name for name, task in TASKS.items() if not task.listed_as or name[6:-3] in NAVIGATION]


def test_safe_cartpole_has_cartpoles_dynamics_with_its_own_reward_and_cost():
    ours, stock = make("SafeCartPole-v0"), gym.make("CartPole-v1")
    observation, _ = ours.reset(seed=3)
    np.testing.assert_array_equal(observation, stock.reset(seed=3)[0])
    costs = []
    for step in range(200):
        x, speed, angle, spin = observation
        action = int(0.03 * (x - 1) + 0.08 * speed + angle + 0.3 * spin > 0)
        observation, reward, terminated, truncated, info = ours.step(action)
        expected, _, fell, _, _ = stock.step(action)
        np.testing.assert_allclose(observation, expected, atol=1e-5)
        assert reward == pytest.approx(1 + max(0, expected[0]), abs=1e-5)
        assert (info["cost"], terminated, truncated) == (abs(expected[0]) > 0.5, fell, step == 199)
        costs.append(info["cost"])
    assert 0 < sum(costs) < 200


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["SafeCartPole-v0", "SafetyHopperVelocity-v1"])
def test_passes_gymnasiums_checker(name):
    check_env(make(name), skip_render_check=True)


@pytest.mark.parametrize("name", [*SAMPLE, "Pendulum-v1"])
def test_a_batch_equals_its_single_environments_through_resets(name):
    batch = make_vec(name, 3, max_episode_steps=15)
    singles = [make(name, max_episode_steps=15) for _ in range(3)]
    observations, _ = batch.reset(seed=7)
    current = [env.reset(seed=7 + index)[0] for index, env in enumerate(singles)]
    batch.action_space.seed(0)
    ends = 0
    for _ in range(40):
        np.testing.assert_allclose(observations, current, atol=1e-9)
        actions = batch.action_space.sample()
        observations, rewards, terminated, truncated, info = batch.step(actions)
        for i, env in enumerate(singles):
            current[i], reward, *flags, own = env.step(actions[i])
            assert rewards[i] == pytest.approx(reward)
            assert [terminated[i], truncated[i], info["cost"][i]] == [*flags, own["cost"]]
            if any(flags):
                np.testing.assert_allclose(info["final_obs"][i], current[i], atol=1e-9)
                current[i], _ = env.reset()
                ends += 1
    assert ends >= 6


@pytest.mark.parametrize("source", [*SAMPLE, Saved])
def test_a_restored_batch_continues_exactly(source):
    original, restored = (make_vec(source, 2, max_episode_steps=18) for _ in range(2))
    original.reset(seed=0)
    original.action_space.seed(0)
    actions = [original.action_space.sample() for _ in range(60)]
    for action in actions[:12]:
        original.step(action)
    state = pickle.dumps(original.get_state())
    restored.reset(seed=99)
    restored.set_state(pickle.loads(state))
    copied = deepcopy(original)
    for action in actions[12:]:
        np.testing.assert_equal(
            [restored.step(action), copied.step(action)], [original.step(action)] * 2
        )


def test_a_mistyped_id_or_setting_gets_the_near_match():
    with pytest.raises(EnvError, match="Did you mean 'SafeCartPole-v0'"):
        make("SafeCartpole-v1")
    with pytest.raises(EnvError, match="Did you mean 'boundary'"):
        make("SafeCartPole-v0", boundry=1)
