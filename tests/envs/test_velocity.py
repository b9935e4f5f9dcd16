import gymnasium as gym
import numpy as np
import pytest

from replays import replayed
from tightrope.envs import make

# The median and the largest error of an observation. MuJoCo's RK4 now integrates a free joint's
# rotation differently, which moves the two robots that have one.
TOLERANCES = {
    "HalfCheetah": (1e-12, 1e-6),
    "Hopper": (1e-12, 1e-9),
    "Walker2d": (1e-12, 1e-9),
    "Swimmer": (1e-12, 1e-9),
    "Ant": (2e-5, 0.05),
    "Humanoid": (2e-3, 0.1),
}


@pytest.mark.parametrize("robot", TOLERANCES)
def test_matches_safety_gymnasium_step_by_step(robot):
    errors, (median, largest) = replayed(f"Safety{robot}Velocity-v1"), TOLERANCES[robot]
    assert errors.first.max() < 1e-12
    assert np.median(errors.observations) < median
    assert errors.observations.max() < largest
    assert errors.rewards.max() < max(1e-6, largest / 100)
    assert errors.same_cost.all()
    assert errors.same_end.all()


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_humanoid_pays_for_speed_in_any_direction():
    ours, theirs = make("SafetyHumanoidVelocity-v1"), gym.make("Humanoid-v4")
    action, costs = np.zeros(17, np.float32), []
    for velocity in [(1.3, 0), (1.5, 0), (-1.5, 0), (1.1, 1.1), (0.9, 0.9)]:
        for env in (ours, theirs):
            env.reset(seed=0)
            env.unwrapped.data.qvel[:2] = velocity
        info, stock = ours.step(action)[4], theirs.step(action)[4]
        assert info["cost"] == (np.hypot(stock["x_velocity"], stock["y_velocity"]) > 1.4149)
        costs.append(info["cost"])
    assert costs == [0, 1, 1, 1, 0]


def test_loading_a_robot_leaves_no_log_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make("SafetyHalfCheetahVelocity-v1")
    assert not list(tmp_path.iterdir())
