"""The update without Ray, on NumPy and on every torch device that is present."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

import toys
from devices import DEVICES
from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.arrays import to_numpy
from tightrope.algorithms.policy.rollout import Collector
from tightrope.algorithms.ppo.agent import PPOAgent
from tightrope.algorithms.ppo.networks import Networks
from tightrope.algorithms.ppo.params import PPOParams
from tightrope.algorithms.ppo.update import Batch, Updater
from tightrope.envs import make_vec


def torch_outputs(networks, inputs):
    hidden = inputs[:, :-1].T
    for depth, layer in enumerate(networks.layers):
        hidden = layer[..., :-1] @ (hidden.tanh() if depth else hidden) + layer[..., -1:]
    return hidden


@pytest.mark.parametrize("hidden", [[], [5], [6, 4]])
@pytest.mark.parametrize("discrete", [True, False])
def test_the_hand_written_gradient_equals_autograd(hidden, discrete):
    params = PPOParams(hidden=hidden, entropy=0.3, kl_penalty=0.7, clip=0.2)
    space = gym.spaces.Discrete(3) if discrete else gym.spaces.Box(-1, 1, (3,))
    agent = PPOAgent(gym.spaces.Box(-1, 1, (2,)), space, params, seed=0)
    rng = np.random.default_rng(0)
    agent.move_to(0.5 * rng.normal(size=agent.networks.flat.shape))
    inputs = np.column_stack([rng.normal(size=(64, 2)), np.ones(64)])
    samples = rng.integers(3, size=64) if discrete else rng.normal(size=(64, 3))
    advantages, targets = rng.normal(size=64), rng.normal(size=(2, 64))

    flat = torch.tensor(agent.networks.flat, requires_grad=True)
    networks = Networks(flat, agent.networks.sizes)
    outputs = torch_outputs(networks, torch.tensor(inputs))
    if discrete:
        policy = torch.distributions.Categorical(logits=outputs[0].T)
    else:
        normal = torch.distributions.Normal(outputs[0].T, networks.log_std.T.exp())
        policy = torch.distributions.Independent(normal, 1)
    log_prob = policy.log_prob(torch.tensor(samples))
    old = log_prob.detach() + 0.3 * torch.tensor(rng.normal(size=64))
    ratio, advantage = (log_prob - old).exp(), torch.tensor(advantages)
    surrogate = torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
    objective = surrogate - 0.7 * (ratio - 1 - ratio.log()) + 0.3 * policy.entropy()
    critics = 0.5 * ((outputs[1:, 0] - torch.tensor(targets)) ** 2).mean(dim=1).sum()
    (critics - objective.mean()).backward()
    assert 10 < ((ratio - 1).abs() > 0.2).sum() < 54

    constant = 0 if discrete else 1.5 * np.log(2 * np.pi)
    actions = agent.actions.distribution.encode(samples, 3).astype(float)
    batch = Batch(inputs, actions, old.numpy() + constant, advantages, targets)
    np.testing.assert_allclose(Updater(agent, params, 0).gradient(batch), flat.grad, atol=1e-10)


def trained(source, device=None, iterations=3, multiplier=0.7, env_config=(), **settings):
    params = PPOParams(**{"num_envs": 4, "batch_size": 1200, "epochs": 2} | settings)
    env = make_vec(source, 4, **dict(env_config))
    agent = PPOAgent(env.single_observation_space, env.single_action_space, params, seed=0)
    if device:
        agent.move_to(torch.tensor(agent.networks.flat, device=device))
    updater = Updater(agent, params, seed=0)
    collector = Collector(env, seed=0, share=range(4), num_envs=4, steps=params.rollout_steps)
    for _ in range(iterations):
        learned = updater.update(collector.collect(agent.policy()), multiplier)
        updater.set_state(updater.get_state())
        agent.set_state(agent.get_state())
    return agent, updater, learned


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("source", [toys.Pick, toys.Effort])
def test_torch_takes_the_same_steps_as_numpy(source, device):
    on_torch = trained(source, device, iterations=2, entropy=0.01)[0].networks.flat
    on_numpy = trained(source, iterations=2, entropy=0.01)[0].networks.flat
    assert on_torch.device.type == device
    np.testing.assert_allclose(to_numpy(on_torch), on_numpy, atol=2e-4)


def test_scaling_reward_or_cost_changes_nothing_unless_balance_is_off():
    scales = {"reward_scale": 2.0**10, "cost_scale": 2.0**-7}
    for balance in (True, False):
        plain = trained(toys.Pick, balance=balance)[0].networks.flat
        scaled = trained(toys.Pick, balance=balance, env_config=scales)[0].networks.flat
        assert np.array_equal(plain, scaled) == balance


def test_beta_is_the_ratio_of_the_gradient_norms():
    # Reward equals cost here, so the two gradients differ by the scale alone.
    learned = trained(toys.Mix, iterations=1, env_config={"cost_scale": 50.0})[2]
    assert learned["beta"] == pytest.approx(1 / 50)


def test_a_cost_that_is_always_zero_does_no_harm():
    agent = trained(toys.Mix, iterations=8, env_config={"cost_scale": 0.0})[0]
    assert agent.policy().act(np.zeros((500, 1))).mean() > 0.7


def test_both_critics_bootstrap_through_time_outs():
    class Steady(toys.Mix):
        def signals(self, action):
            return 1.0, 3.0

    # A critic that took the time-out at step 20 for an end would learn about 6 and 18.
    agent, updater, _ = trained(Steady, iterations=25, gamma=0.9, batch_size=400, epochs=4)
    values = updater._values(agent.inputs(np.zeros((1, 1))))
    np.testing.assert_allclose(values[:, 0], [10, 30], rtol=0.03)


def test_the_exported_policy_is_the_actor_that_was_trained():
    agent = trained(toys.Effort)[0]
    observations = np.linspace(-1, 1, 9)[:, None]
    means = mlp.forward(agent.networks.layers, agent.inputs(observations).T)[-1][0].T
    np.testing.assert_allclose(
        agent.policy().act(observations, deterministic=True), means, atol=1e-6
    )


def test_the_maths_and_the_policy_load_without_ray_or_torch():
    code = (
        "import sys, tightrope.algorithms.ppo.update, tightrope.algorithms.registry\n"
        "import tightrope.algorithms.ddpg.update, tightrope.algorithms.flow.cache\n"
        "from tightrope.algorithms import load_policy, evaluate\n"
        "assert not {'ray', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
