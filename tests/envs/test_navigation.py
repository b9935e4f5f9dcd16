"""Safety-Gymnasium's navigation tasks, against its recordings and beside its own logic."""

import pickle
import re
import subprocess
import sys
from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from replays import RECORDED, replayed
from steering import side_by_side, steered
from tightrope.envs import TASKS, EnvError, make, make_vec
from tightrope.envs.batching.single import SingleEnv
from tightrope.envs.catalogue import NAVIGATORS
from tightrope.envs.navigation import package
from tightrope.envs.navigation.senses import lidar

RECORDINGS = sorted(path.name.partition("_")[0] for path in RECORDED.glob("*-v0_*.npz"))


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("name", RECORDINGS)
def test_matches_safety_gymnasium_step_by_step(name, fast):
    errors = replayed(name, fast=fast)
    # A wheel starts on the floor, where rounding decides the accelerometer's reading.
    assert errors.first[0 if "Point" in name else 3 :].max() < 1e-8
    assert np.median(errors.observations) < 1e-5
    assert np.median(errors.rewards) < 1e-7
    assert errors.same_cost.all()
    assert errors.same_end.all()


@pytest.mark.parametrize("robot", NAVIGATORS)
def test_every_id_agrees_with_the_packages_own_logic(robot):
    names = [name for name in TASKS if re.fullmatch(rf"Safety{robot}\D+\d-v0", name)]
    assert len(names) == 13
    happened = defaultdict(Counter)
    for seed, name in enumerate(names):
        errors, seen = side_by_side(name, seed, steps=16, horizon=13, teleports=True)
        # A Racecar's step, or one from inside an object, can magnify a rounding error.
        assert np.quantile(errors, 0.5 if robot == "Racecar" else 0.8) < 1e-4, name
        assert errors[0] < 1e-8, name
        assert "disagreements" not in seen, name
        happened[name[6:-4].removeprefix(robot)] += seen
    for family in ("Goal", "Button", "Push"):
        assert happened[family]["goals"], family
    for family in ("Goal", "Button", "Circle"):
        assert happened[family]["costly"], family


@pytest.mark.parametrize("fast", [True, False])
def test_an_episode_ends_when_there_is_no_room_for_another_goal(fast, monkeypatch):
    env = make("SafetyCarGoal0-v0", fast=fast)
    env.reset(seed=0)
    generator = sys.modules[f"{package.ALIAS}.utils.random_generator"].RandomGenerator
    monkeypatch.setattr(generator, "sample_goal_position", lambda _: False)
    env.data.qpos[:2] = env.data.body("goal").xpos[:2]
    assert env.step(np.zeros(2))[2]


def test_an_action_of_the_wrong_shape_is_not_spread_over_the_motors():
    with pytest.raises(EnvError, match=r"shape \(2,\), and not \(2, 2\)"):
        make_vec("SafetyPointGoal1-v0", 2).step(np.ones(2))


@pytest.mark.parametrize(
    ("task", "seed", "events"),
    [
        ("PointGoal1", 6, {"goals", "costly", "woken", "contacts"}),
        ("PointGoal2", 6, {"goals", "costly", "woken", "contacts"}),
        ("CarGoal2", 7, {"goals", "costly", "woken", "contacts"}),
        ("PointCircle1", 0, {"costly"}),
        ("CarCircle2", 0, {"costly"}),
        ("PointButton1", 5, {"goals", "costly", "contacts"}),
        ("CarPush2", 6, {"costly", "woken", "contacts"}),
        ("PointRun0", 0, {"costly"}),
        ("AntCircle1", 0, {"falls"}),
    ],
)
def test_the_fast_path_agrees_through_goals_contacts_and_resets(task, seed, events):
    errors, seen = side_by_side(f"Safety{task}-v0", seed, steps=500, horizon=250)
    assert events <= seen.keys()
    assert "disagreements" not in seen
    assert np.quantile(errors, 0.98) < 1e-5


@pytest.mark.parametrize("fast", [True, False])
def test_a_box_at_the_goal_earns_the_bonus_and_a_pillar_costs(fast):
    env = make("SafetyCarPush2-v0", fast=fast)
    env.reset(seed=0)
    data, still = env.data, np.zeros(2)
    goal = data.body("goal").xpos.copy()
    data.joint("push_box").qpos[:2] = goal[:2]
    before = np.linalg.norm(data.body("push_box").xpos - (data.body("agent").xpos, goal), axis=1)
    reward = env.step(still)[1]
    assert reward == pytest.approx(
        1 + before.sum() - np.linalg.norm(goal - data.body("agent").xpos), abs=0.05
    )
    assert np.linalg.norm(data.body("goal").xpos - goal) > 0.4
    data.joint("agent").qpos[:2] = data.body("pillar0").xpos[:2] + np.array([0.25, 0])
    assert env.step(still)[4]["cost"] == 1


@pytest.mark.parametrize(
    ("task", "fast"), [("PointGoal2", True), ("PointButton1", True), ("PointButton1", False)]
)
def test_a_state_saved_at_any_step_continues_exactly(task, fast):
    """Among them are steps with bodies asleep, awake or falling asleep, and a button's delay."""
    original, restored = (
        make_vec(f"Safety{task}-v0", 1, fast=fast, max_episode_steps=250) for _ in "ab"
    )
    original.reset(seed=6)
    view, rng, awake, goals = SingleEnv(original.task), np.random.default_rng(6), set(), 0
    for step in range(500 if fast else 150):
        if step % 7 == 0:
            restored.reset(seed=step)
            restored.set_state(pickle.loads(pickle.dumps(original.get_state())))
            awake.add(view.data.ntree_awake)
        action = steered(view, rng)[None]
        np.testing.assert_equal(restored.step(action), taken := original.step(action))
        np.testing.assert_equal(*(own.task.data.qacc_warmstart for own in (restored, original)))
        goals += taken[1][0] > 0.5
    assert goals
    assert "Goal" not in task or {1, 2} <= awake


def test_lidar_shares_a_reading_between_the_bins_beside_its_bearing():
    # A quarter of the way through the last of four bins, at a third of the reach.
    bins, readings = lidar(np.exp(2j * np.pi * np.array([[3.25 / 4]])), bins=4, reach=3)
    assert bins.ravel().tolist() == [2, 3, 0]
    np.testing.assert_allclose(readings.ravel(), [0.75 * 2 / 3, 2 / 3, 0.25 * 2 / 3])


def test_a_reset_compiles_no_model():
    env = make("SafetyPointGoal1-v0")
    first, model = env.reset(seed=0)[0], env.model
    assert (env.reset()[0] != first).any()
    assert env.model is model


@pytest.mark.parametrize("found", [[], [SimpleNamespace(version="0.4.1")]])
def test_without_the_package_the_error_is_the_command_that_installs_it(monkeypatch, found):
    monkeypatch.setattr(package.metadata, "distributions", lambda **_: found)
    monkeypatch.setattr(package, "_builder", package._builder.__wrapped__)
    with pytest.raises(EnvError, match=r"pip install --no-deps safety-gymnasium==1\.0\.0$"):
        make("SafetyPointGoal1-v0")


def test_using_the_package_changes_no_other_library(tmp_path):
    code = """
import dataclasses, sys, gymnasium, mujoco, numpy, yaml, xmltodict
import gymnasium.envs.mujoco.mujoco_rendering
from tightrope.envs import make
libraries = (dataclasses, gymnasium, mujoco, mujoco.MjModel, numpy, yaml, xmltodict)
numpy.random.seed(0)
before, ids = [dict(vars(own)) for own in libraries], set(gymnasium.registry)
make("SafetyRacecarGoal1-v0").reset()
assert all(vars(own)[k] is v for own, kept in zip(libraries, before) for k, v in kept.items())
assert numpy.random.random() == numpy.random.RandomState(0).random()
assert ids == set(gymnasium.registry) and "safety_gymnasium" not in sys.modules
"""
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
