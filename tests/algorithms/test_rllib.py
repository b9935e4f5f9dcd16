import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from ray import tune
from ray.rllib.algorithms.algorithm import Algorithm

import toys
from devices import DEVICES, NEEDS_A_GPU
from studies import SMALL_PPO
from tightrope.algorithms import PIDLagrangianPPO, PIDLagrangianPPOConfig
from tightrope.envs import EnvError

pytestmark = pytest.mark.usefixtures("ray_running")


def config_for(env, env_config=None, seed=0, **settings):
    config = PIDLagrangianPPOConfig().environment(env, env_config=env_config or {})
    config.working_dir = str(Path(toys.__file__).parent)
    return config.training(**settings).debugging(seed=seed)


def small(env="SafeCartPole-v0", **settings):
    return config_for(env, **SMALL_PPO | {"cost_limit": 0.5} | settings)


def progress(algorithm, iterations):
    return [(algorithm.train(), algorithm.progress)[1] for _ in range(iterations)]


def learn(toy, cost_scale=1.0, iterations=60, **settings):
    settings = {"cost_limit": toy.limit * cost_scale} | settings
    config = config_for(f"toys:{toy.__name__}", {"cost_scale": cost_scale}, **settings)
    algorithm = config.evaluation(evaluation_duration=500).build_algo()
    progress(algorithm, iterations)
    played = algorithm.play()
    return played.returns.mean(), played.costs.mean() / cost_scale, algorithm.progress["lambda"]


@pytest.mark.parametrize(
    ("toy", "cost_scale"),
    [
        (toys.Mix, 1e-3),
        (toys.Pick, 1),
        (toys.Effort, 1e3),
        pytest.param(toys.Mix, 1e3, marks=pytest.mark.long),
        pytest.param(toys.Effort, 1e-3, marks=pytest.mark.long),
    ],
)
def test_default_settings_reach_the_constrained_optimum(toy, cost_scale):
    mean_return, cost, _ = learn(toy, cost_scale)
    assert mean_return == pytest.approx(toy.best_return, rel=0.08)
    assert cost == pytest.approx(toy.limit, rel=0.08)


@NEEDS_A_GPU
@pytest.mark.parametrize("toy", [toys.Pick, toys.Effort])
def test_cuda_reaches_the_constrained_optimum(toy):
    mean_return, cost, _ = learn(toy, device="cuda")
    assert (mean_return, cost) == pytest.approx((toy.best_return, toy.limit), rel=0.08)


def test_a_limit_that_does_not_bind_costs_no_return():
    mean_return, _, multiplier = learn(toys.Slack)
    assert mean_return > 0.98 * toys.Slack.best_return
    assert multiplier == 0


def test_without_a_limit_the_cost_is_ignored():
    assert learn(toys.Mix, iterations=15, cost_limit=None)[1] > 3 * toys.Mix.limit


def test_a_fixed_lambda_is_a_price_in_reward_per_unit_of_cost():
    # a − λ·10·a² peaks at a = 1 / (20·λ).
    mean_return, _, multiplier = learn(toys.Effort, 10.0, iterations=25, fixed_lambda=0.2)
    assert mean_return / 20 == pytest.approx(0.25, abs=0.03)
    assert multiplier == 0.2


def test_lambda_holds_while_no_episode_ends():
    # Staggered, the two environments end their first full episodes at steps 20 and 30.
    config = config_for("toys:Mix", cost_limit=1, num_envs=2, batch_size=10)
    rows = progress(config.build_algo(), 8)
    assert [row["episodes"] for row in rows] == [0, 0, 0, 1, 0, 1, 0, 1]
    assert [row["cost_regret"] for row in rows[:3]] == [None] * 3
    assert 0 < rows[3]["lambda"] == rows[4]["lambda"] != rows[5]["lambda"]


def test_a_seed_decides_everything_and_evaluation_changes_nothing():
    expected = progress(small().build_algo(), 4)
    evaluated = small().evaluation(evaluation_interval=1, evaluation_duration=3).build_algo()
    assert progress(evaluated, 4) == expected
    assert evaluated.train()["evaluation"]["env_runners"]["num_episodes"] == 3
    assert progress(small(seed=1).build_algo(), 4) != expected
    assert progress(small(seed=None).build_algo(), 2) != progress(small(seed=None).build_algo(), 2)


@pytest.mark.parametrize("env", ["SafeCartPole-v0", "SafetyAntVelocity-v1", "toys:Saved"])
@pytest.mark.parametrize("device", DEVICES)
def test_training_continues_exactly_from_a_checkpoint(env, device, tmp_path):
    original = small(env, d_delay=3, p_smoothing=0.5, anneal_steps=4000, device=device).build_algo()
    progress(original, 3)
    assert str(original.get_module().agent.networks.flat.device).startswith(device)
    state = pickle.dumps(original.get_state())
    original.save_to_path(tmp_path)
    expected = progress(original, 3)

    assert progress(Algorithm.from_checkpoint(str(tmp_path)), 3) == expected
    original.set_state(pickle.loads(state))
    assert progress(original, 3) == expected


def test_remote_runners_share_the_same_rollout_and_are_restored():
    local, remote = small().build_algo(), small(num_env_runners=2).build_algo()
    try:
        ours, theirs = local.sample(), remote.sample()
        np.testing.assert_allclose(theirs.observations, ours.observations, atol=1e-6)
        np.testing.assert_array_equal(theirs.episodes, ours.episodes)
        state = remote.get_state()
        expected = progress(remote, 2)
        remote.set_state(state)
        assert progress(remote, 2) == expected
    finally:
        remote.stop()


def test_trains_saves_and_restores_under_a_plain_tuner(tmp_path):
    config = small("toys.py:Saved", kp=tune.grid_search([0.1, 3.0]))
    run_config = tune.RunConfig(
        storage_path=str(tmp_path),
        stop={"num_env_steps_sampled_lifetime": 1200},
        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=True),
        verbose=0,
    )
    results = tune.Tuner(PIDLagrangianPPO, param_space=config, run_config=run_config).fit()
    assert (len(results), results.num_errors) == (2, 0)
    for result in results:
        expected = progress(small("toys.py:Saved", kp=result.config["kp"]).build_algo(), 5)
        assert result.metrics["env_runners"]["episode_cost_mean"] == expected[2]["cost"]
        assert progress(Algorithm.from_checkpoint(result.checkpoint), 2) == expected[3:]


def test_takes_the_environments_that_rllib_takes():
    class FromConfig(toys.Mix):
        def __init__(self, config):
            super().__init__(cost_scale=config["scale"])

    tune.register_env("registered-toy", FromConfig)
    for env in (FromConfig, "registered-toy"):
        (row,) = progress(small(env, env_config={"scale": 2}).build_algo(), 1)
        assert row["cost"] == 2 * row["return"] > 0


def test_the_module_acts_like_the_policy():
    algorithm = small("toys:Effort", deterministic=True).build_algo()
    progress(algorithm, 2)
    observations = torch.linspace(-1, 1, 5)[:, None]
    actions = algorithm.get_module().forward_inference({"obs": observations})["actions"]
    np.testing.assert_array_equal(actions, algorithm.policy().act(observations.numpy()))
    np.testing.assert_array_equal(
        algorithm.get_module().weights, algorithm.get_module().agent.networks.flat
    )


def test_minus_one_is_a_value_like_any_other():
    policy = small("toys:Effort", initial_log_std=-1).build_algo().policy()
    assert policy.std.item() == pytest.approx(np.exp(-1))


def test_a_setting_that_would_be_ignored_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'epochs'"):
        small(num_epochs=3)
    with pytest.raises(ValueError, match="Did you mean 'set_point'"):
        small().update_from_dict({"setpoint": 0.5}).build_algo()
    with pytest.raises(ValueError, match="set num_envs instead"):
        small().env_runners(num_envs_per_env_runner=8).build_algo()
    with pytest.raises(ValueError, match="greater than or equal to 0"):
        small(kp=-1).build_algo()
    with pytest.raises(EnvError, match="reports no cost"):
        small("CartPole-v1").build_algo()
