import gymnasium as gym
import numpy as np
import pytest

import toys
from tightrope.algorithms import evaluate, load_policy
from tightrope.algorithms.errors import DivergedError
from tightrope.algorithms.policy.actions import BoxActions
from tightrope.algorithms.policy.files import save_policy
from tightrope.algorithms.policy.rollout import Collector
from tightrope.algorithms.ppo.agent import PPOAgent
from tightrope.algorithms.ppo.params import PPOParams
from tightrope.envs import EnvError, make_vec


def untrained(action_space=toys.Toy.action_space, shape=(1,), **params):
    agent = PPOAgent(gym.spaces.Box(-1, 1, shape), action_space, PPOParams(**params), seed=0)
    agent.observe(np.random.default_rng(0).normal(3, 2, (50, *shape)))
    return agent.policy()


class ShortOrLong(toys.Mix):
    """Half of the episodes last 2 steps and the others 20. Each step costs 1."""

    def reset(self, *, seed=None, options=None):
        first = super().reset(seed=seed)
        self.length = 2 if self.context < 0 else 20
        return first

    def step(self, action):
        observation, reward, _, _, _ = super().step(action)
        return observation, reward, self.steps == self.length, False, {"cost": 1.0}


def test_every_evaluation_episode_runs_to_its_end_and_counts_once():
    played = evaluate(untrained(), lambda n: make_vec(ShortOrLong, n), seed=0, episodes=300)
    assert len(played.costs) == 300
    assert set(played.costs) == {2, 20}
    # Keeping the first episodes to finish would give a mean near 2.
    assert played.costs.mean() == pytest.approx(11, abs=1.5)


@pytest.mark.parametrize("source", [toys.Pick, toys.Unseeded])
def test_a_seeds_episodes_are_fixed_and_evaluation_disturbs_no_generator(source):
    policy = untrained()
    before = policy.rng.bit_generator.state, np.random.get_state()[1].tolist()

    def returns(**options):
        return evaluate(
            policy, lambda n: make_vec(source, n), episodes=8, **options
        ).returns.tolist()

    assert returns(seed=1) == returns(seed=1)
    assert returns(seed=1) != returns(seed=2)
    assert returns(seed=1) != returns(seed=1, held_out=True)
    assert before == (policy.rng.bit_generator.state, np.random.get_state()[1].tolist())


def test_evaluation_stops_at_a_nan_or_an_endless_episode():
    with pytest.raises(DivergedError, match="evaluation rewards"):
        evaluate(
            untrained(), lambda n: make_vec(toys.Breaks, n, how="nan", after=3), seed=0, episodes=1
        )
    with pytest.raises(EnvError, match="max_episode_steps"):
        evaluate(untrained(), lambda n: make_vec(toys.Endless, n), seed=0, episodes=1)


def test_staggered_starts_give_every_rollout_full_episodes_only():
    env = make_vec(toys.Endless, 10, max_episode_steps=100)
    collector, policy = Collector(env, seed=0, share=range(10), num_envs=10, steps=10), untrained()
    rollouts = [collector.collect(policy) for _ in range(30)]
    assert [rollout.episodes.shape[1] for rollout in rollouts] == [0] * 9 + [1] * 21
    returns, costs, lengths = np.concatenate([rollout.episodes for rollout in rollouts], axis=1)
    assert set(lengths) == {100}
    assert costs[0] == returns[0] == sum(own.samples[:, 0].sum() for own in rollouts[:10])


BOXES = [
    gym.spaces.Box(np.float32([0, -0.4]), np.float32([10, 0.4])),
    gym.spaces.Box(-np.inf, np.inf, (2, 2)),
    gym.spaces.Box(0.1, 0.3, (), np.float64),
]


@pytest.mark.parametrize("space", [gym.spaces.Discrete(3, start=-1), *BOXES], ids=str)
def test_a_saved_policy_gives_the_same_valid_actions(space, tmp_path):
    policy = untrained(space, shape=(2, 3), initial_log_std=1)
    save_policy(policy, tmp_path / "policy")
    loaded = load_policy(tmp_path)
    observations = np.random.default_rng(1).normal(size=(200, 2, 3))
    actions = loaded.act(observations)
    np.testing.assert_array_equal(actions, policy.act(observations))
    assert all(space.contains(np.asarray(action)) for action in actions)
    assert len(np.unique(actions)) > 2
    assert loaded.act(observations[0]).shape == space.shape


@pytest.mark.parametrize(("sharpen", "expected"), [(2, [-2, -0.5, 0]), (-2, [0, -1.5, -2.5])])
def test_a_sharpened_input_falls_off_from_its_bound_and_is_exported(sharpen, expected, tmp_path):
    space = gym.spaces.Box(np.float32([-np.inf, 2, 1]), np.float32([0, 6, 1]))
    agent = PPOAgent(space, BOXES[1], PPOParams(sharpen=sharpen), seed=0)
    observations = np.float32([[-1, 2, 1], [-2, 5, 1], [-3, 7, 1]])
    np.testing.assert_allclose(agent.inputs(observations)[:, :3], observations)
    np.testing.assert_allclose(agent.inputs(observations)[:, 3:-1].T, [np.exp(expected)], 1e-6)
    agent.observe(observations)
    assert agent.inputs(observations)[:, 3].std() == pytest.approx(1)
    save_policy(policy := agent.policy(), tmp_path)
    np.testing.assert_array_equal(load_policy(tmp_path).act(observations), policy.act(observations))


def test_the_action_mode_is_saved_with_the_policy(tmp_path):
    save_policy(untrained(deterministic=True), tmp_path)
    assert len(set(load_policy(tmp_path).act(np.zeros((50, 1))))) == 1
    assert len(set(load_policy(tmp_path).act(np.zeros((50, 1)), deterministic=False))) == 2


def test_wrong_observations_are_refused():
    with pytest.raises(ValueError, match=r"shape \(4, 2\)"):
        untrained().act(np.zeros((4, 2)))
    with pytest.raises(ValueError, match="NaN"):
        untrained().act([np.nan])


def test_the_largest_float_is_no_bound_to_stretch_actions_over():
    most = np.finfo(np.float32).max
    assert BoxActions(gym.spaces.Box(-most, most, (1,))).to_env(np.float32([[0.25]])) == 0.25
