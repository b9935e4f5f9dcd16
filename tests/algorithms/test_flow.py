from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
import zuko

from devices import DEVICES
from sets import CONVEX, Set, constraint_for, random_states, seen
from tightrope.algorithms import load_flow
from tightrope.algorithms.flow import base
from tightrope.algorithms.flow.cache import trained_flow
from tightrope.algorithms.flow.couplings import MAX_LOG_SCALE, Couplings, at_rest
from tightrope.algorithms.flow.files import save_flow
from tightrope.algorithms.flow.params import FlowSettings
from tightrope.algorithms.flow.picture import draw
from tightrope.algorithms.flow.quality import Exam
from tightrope.algorithms.flow.training import FlowTrainer
from tightrope.algorithms.maths.arrays import to_numpy

KINDS = ["gauge", "learned"]


def settings(**given):
    given = {"steps": 60, "samples": 2000, "width": 8, "lr": 0.02} | given
    return FlowSettings(**{f"flow_{name}": value for name, value in given.items()})


@cache
def flow_for(name, kind="auto"):
    return trained_flow(constraint_for(name), settings(type=kind), 0)


def in_float64(flow):
    return flow.on(np.empty(0))


def zuko_transform(couplings, context):
    """The same couplings from zuko's parts, for autograd."""
    kept, transforms = couplings.orders.shape[1] // 2, []
    for layers, order in zip(couplings.networks, couplings.orders, strict=True):

        def affine(seen, layers=layers, order=order):
            seen = seen[:, order[:kept].argsort().argsort()]
            hidden = torch.cat(
                [seen / (1 + seen**2).sqrt() if couplings.bounded else seen, context], 1
            )
            for depth, layer in enumerate(layers):
                hidden = (hidden.relu() if depth else hidden) @ layer[:, :-1].T + layer[:, -1]
            raw, shift = (half[:, order[kept:].argsort()] for half in hidden.chunk(2, 1))
            own = zuko.transforms.MonotonicAffineTransform(shift, raw, np.exp(-MAX_LOG_SCALE))
            return zuko.transforms.DependentTransform(own, 1)

        mask = torch.tensor(np.isin(np.arange(len(order)), order[:kept]))
        transforms.append(zuko.transforms.CouplingTransform(affine, mask))
    return zuko.transforms.ComposedTransform(*transforms)


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("entries", [2, 5])
def test_the_couplings_and_their_gradients_equal_zukos(entries, bounded):
    rng = np.random.default_rng(0)
    weights, orders, sizes = at_rest(3, entries, 2, [6, 6], rng)
    weights = 0.4 * rng.normal(size=weights.shape)
    points, slopes = rng.normal(size=(2, entries, 9))
    context = np.vstack([rng.normal(size=(2, 9)), np.ones(9)])
    ours, gradient = (
        Couplings(own, orders, sizes, bounded=bounded) for own in (weights, 0 * weights)
    )
    leaves = [torch.tensor(own, requires_grad=True) for own in (weights, points.T)]
    on_torch = Couplings(leaves[0], orders, sizes, bounded=bounded)
    theirs = zuko_transform(on_torch, torch.tensor(context[:-1].T))

    pushed, traces = ours.push(points, context)
    expected = theirs(leaves[1])
    np.testing.assert_allclose(pushed.T, expected.detach())
    (by_points,) = torch.autograd.grad((expected * torch.tensor(slopes.T)).sum(), leaves[1])
    np.testing.assert_allclose(ours.push_backward(traces, slopes[:, :4]).T, by_points[:4])

    pulled, log_det, traces = ours.pull(points, context)
    expected, expected_log_det = theirs.inv.call_and_ladj(leaves[1])
    np.testing.assert_allclose(pulled.T, expected.detach())
    np.testing.assert_allclose(log_det, expected_log_det.detach())
    ((expected * torch.tensor(slopes.T)).sum() - expected_log_det.mean()).backward()
    ours.pull_backward(traces, slopes, gradient)
    np.testing.assert_allclose(gradient.weights, leaves[0].grad, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_the_base_is_a_density_with_the_stated_slope(kind):
    flow, points = flow_for("ball", kind), np.linspace(-300, 300, 1_200_001)
    log_density = flow.outer(points)[1]
    assert np.trapezoid(np.exp(log_density), points) == pytest.approx(1, abs=1e-4)
    slopes = flow.log_density_slope(points, flow.softening)
    np.testing.assert_allclose(np.gradient(log_density, points), slopes, atol=0.01, rtol=0.01)
    assert base.log_density(np.zeros(1), 0.01) == pytest.approx(np.log(0.5))


@pytest.mark.parametrize(
    ("name", "kind"),
    [*((name, "gauge") for name in CONVEX), ("l1", "learned"), ("allocation", "learned")],
)
def test_pull_undoes_push_and_both_match_finite_differences(name, kind):
    flow, rng = in_float64(flow_for(name, kind)), np.random.default_rng(0)
    states = random_states(flow.constraint, 20, rng)
    latents = rng.uniform(-0.9, 0.9, (flow.size, 20))
    actions, backward = flow.push(latents, states)
    pulled, log_likelihood = flow.pull(actions, states)
    np.testing.assert_allclose(pulled, latents, atol=1e-6)

    nudges = 1e-5 * np.eye(flow.size)[:, :, None]
    moved = [[flow.push(latents + sign * own, states)[0] for own in nudges] for sign in (1, -1)]
    jacobians = np.subtract(*moved).transpose(1, 2, 0) / 2e-5
    slopes = rng.normal(size=actions.shape)
    expected = np.einsum("ba,baz->zb", slopes, jacobians)
    np.testing.assert_allclose(backward(slopes[:15]), expected[:, :15], atol=2e-3, rtol=2e-3)
    volumes = np.linalg.slogdet(jacobians[:, : flow.size])[1]
    np.testing.assert_allclose(log_likelihood, -flow.size * np.log(2) - volumes, atol=2e-3)


@pytest.mark.parametrize("name", CONVEX)
def test_a_gauge_flow_cannot_miss_however_badly_it_is_trained(name):
    flow = flow_for(name)
    scores = Exam.of(flow.constraint, 0).scores(flow)
    assert flow.kind == "gauge"
    assert (scores["flow_accuracy"], scores["flow_face_accuracy"]) == (1, 1)
    assert scores["flow_recall"] >= 0.999


@pytest.mark.parametrize("scale", [0, 1e-9, 1e3, 1e9])
@pytest.mark.parametrize("name", ["l1", "power"])
def test_nor_in_corners_or_far_from_its_training_states(name, scale):
    flow, rng = flow_for(name), np.random.default_rng(0)
    states = scale * rng.normal(size=(2000, 6))
    latents = rng.choice(np.float32([-1, 0, 1]), (6, 2000))
    assert not flow.constraint.violation(flow.actions(latents, states).astype("f"), states).any()


@pytest.mark.parametrize(
    "own",
    [{"type": "box", "low": 293.15, "high": 295.15}, {"type": "ball", "radius": 1, "centre": 300}],
)
def test_nor_where_float32_is_coarse(own):
    flow = trained_flow(constraint_for(Set(own, low=273, high=323)), settings(), 0)
    latents, states = (
        np.random.default_rng(0).choice(np.float32([-1, 1]), (3, 200)),
        np.empty((200, 0)),
    )
    assert not flow.constraint.violation(flow.actions(latents, states).astype("f"), states).any()


@pytest.mark.parametrize(
    "own", [{"type": "box", "high": seen(3)}, {"type": "linear", "A": np.eye(3), "b": seen(3)}]
)
def test_an_entry_with_no_room_holds_back_no_other(own):
    constraint = constraint_for(Set(own | {"states": {"low": 0, "high": 1}}, low=0))
    flow, rng = trained_flow(constraint, settings(), 0), np.random.default_rng(0)
    for stock in (0, 1e-3):
        states = np.tile([stock, 1.0, 1.0], (2000, 1))
        actions = flow.actions(rng.uniform(-1, 1, (3, 2000)).astype("f"), states)
        assert not constraint.violation(actions, states).any()
        assert actions.std(axis=0)[1:] == pytest.approx(12**-0.5, abs=0.04)


@pytest.mark.parametrize(
    ("own", "kind", "volume", "harmonic_mean"),
    [
        (Set({"type": "ball", "radius": 0.2}, size=2), "learned", np.pi * 0.04, 0.98),
        (Set({"type": "ball", "radius": 0.2}, size=2), "gauge", np.pi * 0.04, 0.999),
        (Set({"type": "ball", "radius": 0.2}, size=1), "learned", 0.4, 0.98),
        (Set({"type": "ball", "radius": 0.2}, size=1), "gauge", 0.4, 0.999),
        ("ring", "auto", np.pi * 0.48, 0.9),
        (Set({"type": "allocation", "total": 20}, low=0, high=20), "auto", 231, 0.95),
    ],
)
def test_the_likelihood_nears_one_over_the_sets_volume(own, kind, volume, harmonic_mean):
    constraint = constraint_for(own)
    flow = trained_flow(constraint, FlowSettings(flow_type=kind, flow_steps=1500), 0)
    scores = Exam.of(constraint, 0).scores(flow)
    shortfall = -np.log(volume) - scores["flow_log_likelihood"]
    assert -0.002 < shortfall < 0.02 + 2 * (1 - harmonic_mean)
    assert scores["flow_harmonic_mean"] > harmonic_mean


def test_the_scores_of_a_square_on_a_disc_are_their_ratios_of_areas():
    disc = constraint_for(Set({"type": "ball", "radius": 0.5}, size=2))
    flow = trained_flow(disc, settings(type="learned", couplings=0), 0)
    exam, centred = Exam.of(disc, 0), replace(flow, middle=np.zeros(2))
    around, within = (exam.scores(replace(centred, scale=np.full(2, s))) for s in (0.5, 0.5**1.5))
    names = ("flow_accuracy", "flow_recall", "flow_face_accuracy")
    assert [around[name] for name in names] == pytest.approx([np.pi / 4, 1, 0], abs=0.01)
    assert [within[name] for name in names] == pytest.approx([1, 2 / np.pi, 1], abs=0.01)


def test_training_continues_exactly_from_its_state():
    first, second = (FlowTrainer(constraint_for("l1"), settings(type="gauge"), 0) for _ in range(2))
    first.train(25)
    second.set_state(first.get_state())
    second.train(1000)
    assert second.steps == 60
    np.testing.assert_array_equal(second.flow.couplings.weights, flow_for("l1").couplings.weights)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", KINDS)
def test_torch_takes_the_same_steps_as_numpy(kind, device):
    weights = []
    for reference in (np.empty(0), torch.empty(0, dtype=torch.float64, device=device)):
        trainer = FlowTrainer(constraint_for("power"), settings(type=kind), 0, reference)
        trainer.train(10)
        weights.append(to_numpy(trainer.flow.couplings.weights))
    np.testing.assert_allclose(*weights, atol=1e-6)


def test_the_cache_trains_each_flow_once_and_tells_flows_apart(tmp_path):
    def cached(name="l1", seed=0, **given):
        return trained_flow(constraint_for(name), settings(**given), seed, cache=str(tmp_path))

    with ThreadPoolExecutor(3) as pool:
        flows = list(pool.map(lambda _: cached(), range(3)))
    (stored,) = tmp_path.glob("*.npz")
    written = stored.stat().st_mtime_ns
    flows.append(cached(type="gauge", softening=0.5))
    assert stored.stat().st_mtime_ns == written
    for flow in flows:
        np.testing.assert_array_equal(flow.couplings.weights, flow_for("l1").couplings.weights)
    for other in ({"name": "power"}, {"seed": 1}, {"lr": 0.01}, {"type": "learned"}):
        cached(**other)
    assert len(list(tmp_path.glob("*.npz"))) == 5


@pytest.mark.parametrize("name", ["l1", "allocation", "ring"])
def test_a_saved_flow_is_the_same_and_can_be_drawn(name, tmp_path):
    flow = flow_for(name)
    save_flow(flow, tmp_path)
    loaded = load_flow(tmp_path, trust_code=name == "ring")
    exam = Exam.of(flow.constraint, 0)
    assert exam.scores(loaded) == exam.scores(flow)
    draw(loaded, tmp_path / "flow.png")
    assert (tmp_path / "flow.png").read_bytes().startswith(b"\x89PNG")
