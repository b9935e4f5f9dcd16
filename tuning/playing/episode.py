"""Plays one episode of an export, and draws it as it goes."""

from collections.abc import Iterable, Iterator
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from tightrope.algorithms.maths.seeding import global_generators_seeded
from tightrope.envs.baselines import Rule
from tightrope.envs.batching.single import SingleEnv
from tightrope.envs.errors import UNDECLARED_EPISODE_STEPS, EndlessEpisodeError
from tightrope.envs.paths import PathLike, user_path
from tightrope.tuning.playing.deployed import Deployment, Export, require_seed
from tightrope.tuning.playing.frames import Frames
from tightrope.tuning.playing.video import require_writable, write_video
from tightrope.tuning.study_file.messages import blamed_on

#: Steps that are shorter than a frame share one (seconds).
FRAME = 0.04


@dataclass(frozen=True)
class Played:
    """One episode, and where its video is."""

    path: Path
    total_return: float
    cost: float
    steps: int
    costly_steps: int


def play(
    folder: PathLike,
    out: PathLike | None = None,
    *,
    seed: int = 0,
    agents: int | None = None,
    action_noise: float = 0.0,
    observation_noise: float = 0.0,
    overrides: Iterable[str] = (),
) -> Played:
    """Write an episode of the export in `folder` to an .mp4 or .gif file, by default in there.

    `seed` sets the episode and all noise. Each override changes a key of `best.yaml`.
    """
    require_seed(seed)
    how, export = Deployment(agents, action_noise, observation_noise), Export(folder, overrides)
    out = user_path(out).resolve() if out else export.folder / f"episode-{seed}.mp4"
    require_writable(out)
    with chdir(export.base_dir), global_generators_seeded(seed):
        task = export.batch(how, 1).task
        with closing(SingleEnv(task)) as env:
            rule = export.rule(how, task, np.random.default_rng(seed))
            frames, stride = Frames(task), max(1, round(FRAME / task.step_seconds))
            write_video(out, _pictures(env, rule, seed, frames, stride), stride * task.step_seconds)
    costs = frames.costs
    return Played(out, sum(frames.rewards), sum(costs), len(costs), sum(own > 0 for own in costs))


def _pictures(
    env: SingleEnv, rule: Rule, seed: int, frames: Frames, stride: int
) -> Iterator[Image.Image]:
    with blamed_on("env"):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            action = rule(observation[None])[0]
            following, reward, terminated, truncated, info = env.step(action)
            frames.add(observation, action, reward, info["cost"])
            observation, over, steps = following, terminated or truncated, len(frames.costs)
            if over or steps % stride == 0:
                yield frames.draw()
            if steps == UNDECLARED_EPISODE_STEPS and not (over or env.task.max_episode_steps):
                raise EndlessEpisodeError
