"""Angular actions: their encodings, what the critic sees, and where the choices lay."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import toys
from ddpg_parts import TD3, torch_outputs, trained
from devices import DEVICES
from tightrope.algorithms import evaluate, load_policy
from tightrope.algorithms.ddpg import heads
from tightrope.algorithms.ddpg.networks import Networks
from tightrope.algorithms.maths.arrays import to_numpy
from tightrope.algorithms.maths.squashing import Squashed
from tightrope.algorithms.policy.actions import actions_for
from tightrope.algorithms.policy.files import save_policy
from tightrope.algorithms.policy.histograms import Histograms
from tightrope.envs import EnvError, make_vec

HEADINGS = ("angle", "sincos", "vector")
TURN = partial(make_vec, toys.Turn)


@pytest.mark.parametrize("heading", HEADINGS)
def test_the_actors_gradient_with_its_penalty_equals_autograd(heading):
    rng, settings = np.random.default_rng(0), {"heading": heading, "preactivation_penalty": 0.3}
    updater = trained(TURN(4), 1, move=lambda flat: 0.3 * rng.normal(size=flat.shape), **settings)
    (batch,) = updater.minibatches(1)
    flat = torch.tensor(updater.agent.networks.flat, requires_grad=True)
    networks, units = Networks(flat, updater.agent.networks.sizes), updater.units
    observations = torch.tensor(batch.inputs[0, -3:-1])
    u = torch_outputs(networks.actor, observations)
    seen = [(u[0].tanh() - units.middle[0]) / units.half_width[0]]
    if heading == "angle":
        seen += [(180 + 180 * u[1].tanh() - units.middle[1]) / units.half_width[1]]
    else:
        pair = u[1:].tanh() if heading == "sincos" else u[1:]
        seen += [*(pair / pair.norm(dim=0))]
    value = torch_outputs(networks.first_critic, torch.cat([torch.stack(seen), observations]))
    (wanted,) = torch.autograd.grad((0.3 * (u**2).sum(0) - value[0]).mean(), flat)

    _, actor = updater.gradients(
        batch, partial(heads.plain, updater.agent.actions), with_actor=True
    )
    np.testing.assert_allclose(actor, wanted[0, : len(actor)], atol=1e-6)


@pytest.mark.parametrize("heading", HEADINGS)
def test_the_critic_sees_a_jump_at_the_cut_only_under_angle(heading):
    below, above = trained(TURN(4), 2, heading=heading).units.seen(np.array([[0, 359.9], [0, 0.1]]))
    assert (np.abs(below - above).max() > 1) == (heading == "angle")


@pytest.mark.parametrize(
    ("heading", "peaks"), [("angle", [0]), ("sincos", [9, 27, 45, 63]), ("vector", [])]
)
def test_large_outputs_pile_up_where_the_encoding_prefers(heading, peaks):
    squashed, histograms = Squashed([0], heading), Histograms.empty(1, [0])
    outputs = 10 * np.random.default_rng(0).normal(size=(1 + len(squashed.paired), 50_000))
    histograms.add(squashed.sample(outputs, 0, 0))
    assert np.flatnonzero(histograms.counts[0] > 3 * 50_000 / 72).tolist() == peaks
    assert squashed.saturation(outputs).mean() > 0.75


def test_noise_past_the_cut_wraps_round_unless_the_heading_is_one_tanh():
    outputs = np.array([[0.0], [-1.0]])
    assert Squashed([0], "vector").sample(outputs, 1, np.array([[0.25]])) == pytest.approx(-0.75)
    assert Squashed([0], "angle").sample(outputs[:1] + 9, 1, np.array([[0.25]])) == 1
    # PPO's normal samples wrap too.
    sent = actions_for(TURN(1).single_action_space).to_env(np.array([[1.5, 1.5], [0, 1]]))
    assert sent.tolist() == [[1, 90], [0, 360]]


@pytest.mark.parametrize("heading", ["sincos", "vector"])
def test_two_outputs_learn_every_direction_and_the_export_acts_the_same(heading, tmp_path):
    policy = trained(TURN(4), 25, heading=heading, gamma=0, hidden=[32, 32]).agent.policy()
    played = evaluate(policy, TURN, seed=0, episodes=64)
    assert played.returns.min() > 9.7
    assert played.histograms.counts.sum(axis=1).tolist() == [640, 640]
    save_policy(policy, tmp_path)
    again = evaluate(load_policy(tmp_path), TURN, seed=0, episodes=64)
    np.testing.assert_array_equal(again.returns, played.returns)
    noisy = replace(policy, deterministic=False).act(np.ones((50, 2)))
    assert all(map(TURN(1).single_action_space.contains, noisy))


def test_a_flows_latents_do_not_wrap_and_its_rose_shows_the_angle():
    limited = partial(TURN, constraint={"type": "box", "low": [-1, 10], "high": [1, 170]})
    updater = trained(limited(4), 2, "gauge", heading="vector")
    assert (updater.units.paired, updater.agent.networks.sizes.actor[-1]) == ([1], 2)
    updater.agent.networks.actor[-1][:] = 0
    played = evaluate(updater.agent.policy(), limited, seed=0, episodes=2)
    # The middle of the cube is the middle of the set, at 90°.
    assert played.histograms.counts[1].argmax() == pytest.approx(90 / 5, abs=1)


@pytest.mark.parametrize("heading", HEADINGS)
def test_an_angle_weighs_the_same_in_saturation_under_every_encoding(heading):
    squashed = Squashed([1, 2], heading)
    outputs = np.full((3 + len(squashed.paired), 1), 0.5)
    outputs[0] = 9
    assert squashed.saturation(outputs) == pytest.approx(1 / 3)


def test_a_wrapper_in_the_middle_may_declare_the_angles():
    def wrapped():
        inner = toys.gym.Wrapper(toys.gym.make("Pendulum-v1"))
        middle = toys.gym.wrappers.RescaleAction(inner, np.float32(-1), np.float32(1))
        middle.angular_actions = [0]
        return toys.gym.wrappers.RecordEpisodeStatistics(middle)

    assert make_vec(wrapped, 1).single_action_space.angles == [0]


def test_the_penalty_keeps_an_actor_from_saturating():
    env = partial(make_vec, toys.Effort)
    policies = (trained(env(4), 8, preactivation_penalty=own).agent.policy() for own in (0, 0.05))
    free, held = (evaluate(own, env, seed=0, episodes=2).saturations.mean() for own in policies)
    assert (free, held) == (1, 0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("heading", ["sincos", "vector"])
def test_torch_takes_the_same_steps_as_numpy(heading, device):
    moves = (np.float64, partial(torch.tensor, dtype=torch.float64, device=device))
    settings = TD3 | {"heading": heading, "preactivation_penalty": 0.01}
    ours, theirs = (trained(TURN(4), 2, None, own, **settings).agent.networks.flat for own in moves)
    np.testing.assert_allclose(to_numpy(theirs), ours, atol=1e-4)


@pytest.mark.parametrize(
    ("angles", "message"), [([2], "indices from 0 to 1"), ([1], "no full turn")]
)
def test_a_wrong_declaration_is_named(angles, message):
    class Wrong(toys.Turn):
        action_space, angular_actions = toys.gym.spaces.Box(0, 3, (2,)), angles

    with pytest.raises(EnvError, match=message):
        make_vec(Wrong, 1)
