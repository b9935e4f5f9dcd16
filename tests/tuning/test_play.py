"""A study on a navigation task, and exports as videos."""

import shutil
from unittest.mock import Mock

import av
import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageColor

from ddpg_parts import parts
from studies import scores, small_study, tightrope, write_study
from tightrope.algorithms import load_policy
from tightrope.algorithms.policy.files import save_policy
from tightrope.envs import make, make_vec
from tightrope.envs.pictures.canvas import COSTLY, Canvas
from tightrope.tuning import InputError, Study, play
from tightrope.tuning.playing.frames import Frames
from toys import Aim

NAVIGATION = {"env": "SafetyPointRun0-v0", "max_episode_steps": 200, "cost_limit": 200}


@pytest.fixture(scope="module")
def result(tmp_path_factory, ray_running):
    settings = small_study(**NAVIGATION, trials=8, checkpoints=[400, 800], eval_episodes=2)
    return Study(settings).run(tmp_path_factory.mktemp("play") / "out")


@pytest.fixture(scope="module")
def best(result):
    result.export(folder := result.record.folder.path / "best")
    return folder


def is_red(pixel):
    return np.abs(np.subtract(pixel, ImageColor.getrgb(COSTLY))).max() < 30


def test_a_run_that_waited_for_its_cohort_scores_as_one_that_did_not(result, best, tmp_path):
    assert "pruned" in {trial.state for trial in result.trials}
    assert result.record.manifest["conditions"]["simulator"]["safety-gymnasium"] == "1.0.0"
    again = Study.from_file(best / "best.yaml").train(tmp_path, seed=[0, 1])
    assert scores(again.rows()) == scores(result.rows(), trial=result.best.trial)


def costs_of(best, seed):
    env, policy = make(NAVIGATION["env"]), load_policy(best, seed=seed)
    observation, costs = env.reset(seed=seed)[0], []
    for _ in range(200):
        observation, *_, info = env.step(policy.act(observation))
        costs.append(info["cost"])
    return np.array(costs)


def test_a_video_is_in_real_time_and_marks_just_the_costly_steps(best):
    seed, costs = next((s, own) for s in range(50) if (own := costs_of(best, s)).any())
    said = tightrope("play", best, "--seed", seed).stdout
    assert f"with {costs.sum():.0f} of 200 steps costly" in said
    with av.open(best / f"episode-{seed}.mp4") as video:
        assert video.streams.video[0].average_rate == 25
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    assert [is_red(frame[4, 320]) for frame in frames] == costs.reshape(-1, 2).any(axis=1).tolist()


def test_a_task_with_no_picture_plays_as_plots_into_a_gif(tmp_path):
    write_study(tmp_path, env="my_envs.py:Aim").rename(tmp_path / "best.yaml")
    save_policy(parts(make_vec(Aim, 1))[0].policy(), tmp_path / "policy")
    played = play(tmp_path, tmp_path / "my videos/one.GIF")
    with Image.open(played.path) as gif:
        assert gif.n_frames == played.steps == 10
    with pytest.raises(InputError, match=r"code\.env: .* have changed"):
        play(tmp_path, overrides=["code.env=another"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "video.avi"}, r"ends in \.mp4 or \.gif"),
        ({"seed": -1}, "--seed"),
        (
            {"overrides": ["env=SafetyPointGoal1-v0"]},
            r"shape \(60,\), and the policy takes \(12,\)",
        ),
        ({"folder": "policy"}, "has no best.yaml"),
    ],
)
def test_what_cannot_be_played_is_named(best, options, message):
    with pytest.raises(InputError, match=message):
        play(best / options.pop("folder", ""), **options)


def test_a_damaged_policy_is_named(best, tmp_path):
    shutil.copytree(best, tmp_path / "best")
    (tmp_path / "best/policy/policy.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="has no policy to run"):
        play(tmp_path / "best")


class Painted(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("Pendulum-v1"))
        self.unwrapped.render = lambda: np.full((50, 50, 3), (0, 0, 255), np.uint8)


@pytest.mark.parametrize(
    "env",
    [
        "SafeCartPole-v0",
        "SafetyRacecarButton1-v0",
        "ConstrainedHopper-v0",
        "Reacher-v5",
        "BikeSharing-v0",
    ],
)
def test_a_picture_follows_its_task_and_changes_nothing(env):
    drawn, undrawn = (make_vec(env, 1) for _ in "ab")
    frames, pictures = Frames(drawn.task), []
    for own in (drawn, undrawn):
        own.reset(seed=0)
    for _ in range(4):
        action = np.ones(drawn.action_space.shape, drawn.action_space.dtype)
        np.testing.assert_equal(taken := drawn.step(action), undrawn.step(action))
        frames.add(taken[0][0], action, 0, 0)
        pictures.append(np.array(frames.draw())[40:-20])
    assert (pictures[0] != pictures[-1]).any()


def test_an_environment_that_lacks_its_drawing_library_is_plotted():
    (env := make_vec(Painted, 1)).reset(seed=0)
    env.task.envs[0].unwrapped.render = Mock(side_effect=gym.error.DependencyNotInstalled("pygame"))
    with pytest.warns(UserWarning, match="plots stand in for the picture: pygame"):
        assert not env.task.draw(Canvas(10, 10))


def test_an_environments_own_picture_is_used():
    (env := make_vec(Painted, 1)).reset(seed=0)
    (frames := Frames(env.task)).add(np.zeros(3), 0, 0, 0)
    assert frames.draw().getpixel((320, 240)) == (0, 0, 255)
