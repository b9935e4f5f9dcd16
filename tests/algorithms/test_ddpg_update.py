"""DDPG's update without Ray, on NumPy and on every torch device that is present."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch

import toys
from ddpg_parts import TD3, parts, torch_outputs, trained
from devices import DEVICES
from sets import CONVEX, constraint_for, random_states
from tightrope.algorithms import load_policy
from tightrope.algorithms.ddpg import heads
from tightrope.algorithms.ddpg.networks import Networks
from tightrope.algorithms.ddpg.replay import Replay
from tightrope.algorithms.maths import mlp
from tightrope.algorithms.maths.arrays import to_numpy
from tightrope.algorithms.policy.actions import BoxActions
from tightrope.algorithms.policy.files import save_policy
from tightrope.envs import make_vec

BALL = {"type": "ball", "radius": 0.3}


@pytest.mark.parametrize("settings", [{}, {"hidden": []}, TD3])
def test_the_hand_written_gradients_equal_autograd(settings):
    rng = np.random.default_rng(0)
    env = make_vec("ConstrainedHopper-v0", 4)
    updater = trained(env, 1, move=lambda flat: 0.3 * rng.normal(size=flat.shape), **settings)
    (batch,) = updater.minibatches(1)
    flat = torch.tensor(updater.agent.networks.flat, requires_grad=True)
    networks, units = Networks(flat, updater.agent.networks.sizes), updater.units
    inputs = torch.tensor(batch.inputs[:, :-1])

    def values(row, outputs):
        actions = (outputs - torch.tensor(units.middle)[:, None]) / torch.tensor(units.half_width)[
            :, None
        ]
        critics = [layer[row] for layer in networks.all_critics]
        return torch_outputs(critics, torch.cat([actions, inputs[row, 3:]]))

    online, target = torch_outputs(networks.actors, inputs[:, 3:]).tanh()
    if batch.target_noise is not None:
        target = (target + torch.tensor(batch.target_noise)).clamp(-1, 1)
    goal = torch.tensor(batch.rewards) + torch.tensor(batch.discounts) * values(1, target).amin(0)
    errors = torch_outputs(networks.critics, inputs[0]) - goal.detach()
    losses = (0.5 * errors**2).mean(-1).sum(), -values(0, online)[0].mean()
    by_critics, by_actor = (
        torch.autograd.grad(own, flat, retain_graph=True)[0][0] for own in losses
    )

    head = partial(heads.plain, updater.agent.actions)
    critics, actor = updater.gradients(batch, head, with_actor=True)
    np.testing.assert_allclose(critics, by_critics[len(actor) :], atol=1e-9)
    np.testing.assert_allclose(actor, by_actor[: len(actor)], atol=1e-9)


@pytest.mark.parametrize("name", [*CONVEX, "allocation", "exact ring"])
def test_the_projections_gradient_equals_finite_differences(name):
    constraint, rng = constraint_for(name), np.random.default_rng(0)
    box = BoxActions(gym.spaces.Box(constraint.low, constraint.high, dtype=float))
    head = partial(heads.projected, box, constraint, states=random_states(constraint, 30, rng))
    outputs, slopes = rng.uniform(-1, 1, (2, constraint.size, 30))
    nearest, backward = head(outputs)
    nudges = 1e-7 * np.eye(constraint.size)[:, :, None]
    expected = [((head(outputs + own)[0] - nearest) * slopes.T).sum(1) / 1e-7 for own in nudges]
    np.testing.assert_allclose(backward(slopes.T), expected, atol=1e-4)


def test_nfwpo_regresses_onto_a_frank_wolfe_step():
    env = make_vec(toys.Aim, 1, constraint={"type": "ball", "radius": 0.5})
    box, outputs = BoxActions(env.single_action_space), np.array([[1.0], [0.0]])
    nearest, backward = heads.frank_wolfe(box, env.task.constraint, 0.1, outputs, np.empty((1, 0)))
    # Q rises along the second axis, so c = (0, 0.5), and p + 0.1·(c − p) = (0.45, 0.05).
    np.testing.assert_allclose(nearest, [[0.5, 0]])
    np.testing.assert_allclose(backward(np.array([[0, -7.0]])), [[0.55], [-0.05]], atol=1e-6)


@pytest.mark.parametrize("capacity", [7, 130, 1000])
def test_replay_holds_the_latest_steps_with_their_true_ends(capacity):
    agent, _, collector = parts(make_vec(toys.Counter, 2))
    replay, sent = Replay(capacity, 1, 1), []
    for _ in range(4):
        rollout = collector.collect(agent.policy())
        replay.add(rollout, rollout.proposed)
        sent += rollout.proposed.ravel().tolist()
    steps = replay[:]
    assert sorted(steps.actions.ravel()) == sorted(sent[-capacity:])
    assert (steps.next_observations == steps.observations + 1).all()
    assert (steps.rewards == steps.actions).all()
    assert steps.continues.all()


def test_n_steps_end_with_the_episode_or_the_rollout():
    agent, _, collector = parts(make_vec(toys.Counter, 1))
    replay, rollout = Replay(100, 1, 1), collector.collect(agent.policy())
    replay.add(rollout, rollout.proposed, n_step=3, gamma=0.5)
    steps, paid = replay[:], rollout.signals[0, :, 0]
    # An episode of 20 steps, and the first 5 of the next.
    spans = np.array([*[3] * 18, 2, 1, 3, 3, 3, 2, 1])
    assert ((steps.next_observations - steps.observations).ravel() == spans).all()
    assert (steps.continues.ravel() == 0.5 ** (spans - 1)).all()
    sums = [paid[start : start + n] @ 0.5 ** np.arange(n) for start, n in enumerate(spans)]
    np.testing.assert_allclose(steps.rewards.ravel(), sums, atol=1e-6)


@pytest.mark.parametrize(("terminates", "value"), [(False, 5), (True, 1)])
def test_the_critic_bootstraps_through_a_time_out_but_not_a_termination(terminates, value):
    class OneStep(toys.Effort):
        def step(self, action):
            return self.observe(), 3.0, terminates, not terminates, {}

    updater = trained(make_vec(OneStep, 4), 15, gamma=0.8, tau=0.1, critic_lr=0.01)
    learned = mlp.forward(updater.agent.networks.critics, np.float32([[0], [0], [1]]), relu=True)[
        -1
    ]
    assert updater.units.reward * learned.item() == pytest.approx(3 * value, rel=0.05)


@pytest.mark.parametrize(("rate", "delay", "steps"), [(1, 1, [200, 200]), (0.255, 3, [51, 17])])
def test_updates_follow_the_steps_after_the_warm_up(rate, delay, steps):
    updater = trained(make_vec(toys.Aim, 4), 3, updates_per_step=rate, policy_delay=delay)
    assert [adam["steps"] for adam in updater.get_state()["adams"]] == steps


def test_learning_stops_where_the_rates_have_been_annealed():
    weights = [
        trained(make_vec(toys.Aim, 4), n, anneal_steps=300).agent.networks.flat[0]
        for n in (2, 3, 5)
    ]
    assert (weights[0] != weights[1]).any()
    assert (weights[1] == weights[2]).all()


def test_the_rewards_scale_changes_nothing():
    plain, scaled = (trained(make_vec(toys.Effort, 4, reward_scale=own)) for own in (1.0, 2.0**12))
    np.testing.assert_array_equal(plain.agent.networks.flat, scaled.agent.networks.flat)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("flow", [None, "gauge", "learned"])
def test_torch_takes_the_same_steps_as_numpy(flow, device):
    moves = (np.float64, partial(torch.tensor, dtype=torch.float64, device=device))
    ours, theirs = (
        trained(make_vec(toys.Aim, 4, constraint=BALL), 2, flow, move, **TD3) for move in moves
    )
    assert theirs.agent.networks.flat.device.type == device
    np.testing.assert_allclose(
        to_numpy(theirs.agent.networks.flat), ours.agent.networks.flat, atol=1e-5
    )


@pytest.mark.parametrize(
    ("task", "flow"),
    [
        *(("ConstrainedHalfCheetah-v0", flow) for flow in (None, "learned", "gauge")),
        *(("BikeSharing-v0", flow) for flow in (None, "learned")),
    ],
)
def test_a_saved_policy_proposes_the_same_and_acts_feasibly_in_any_state(task, flow, tmp_path):
    rng, env = np.random.default_rng(0), make_vec(task, 2)
    agent, constraint = parts(env, flow)[0], env.task.constraint
    agent.networks.flat[:] = 0.3 * rng.normal(size=agent.networks.flat.shape)
    save_policy(agent.policy(), tmp_path)
    policy = load_policy(tmp_path)
    observations = rng.normal(size=(600, agent.features)) * 10.0 ** rng.integers(-2, 30, (600, 1))
    states = constraint.states_of(observations)
    proposed, actions = policy.propose(observations), policy.act(observations)
    np.testing.assert_array_equal(proposed, agent.policy().propose(observations))
    assert not constraint.violation(actions, states).any()
    assert all(map(env.single_action_space.contains, proposed))
    fine = constraint.violation(proposed, states) == 0
    assert fine.all() == (flow == "gauge")
    np.testing.assert_allclose(actions[fine], proposed[fine], atol=1e-6)
    assert policy.act(observations[0]).shape == env.single_action_space.shape
