"""Plays one episode of an export, and draws it as it goes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from safetensors import SafetensorError

from tightrope.algorithms.maths.seeding import global_generators_seeded
from tightrope.algorithms.policy.files import load_policy
from tightrope.algorithms.policy.policy import Policy
from tightrope.envs import user_code
from tightrope.envs.batching.single import SingleEnv
from tightrope.envs.errors import UNDECLARED_EPISODE_STEPS, EndlessEpisodeError
from tightrope.tuning.errors import InputError, one_line
from tightrope.tuning.playing.frames import Frames
from tightrope.tuning.playing.video import WRITERS, write_video
from tightrope.tuning.results.export import CONFIG, POLICY
from tightrope.tuning.study import Study
from tightrope.tuning.study_file.messages import blamed_on
from tightrope.tuning.study_file.plan import recipe_of, require_exported_code

PathLike = str | os.PathLike[str]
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
    folder: PathLike, out: PathLike | None = None, *, seed: int = 0, overrides: Iterable[str] = ()
) -> Played:
    """Write an episode of the export in `folder` to an .mp4 or .gif file, by default in there.

    `seed` sets the episode and the action noise. Each override changes a key of `best.yaml`.
    """
    folder = Path(folder).expanduser().resolve()
    out = Path(out).expanduser().resolve() if out else folder / f"episode-{seed}.mp4"
    if out.suffix.lower() not in WRITERS:
        raise InputError(f"--out: give a file that ends in {' or '.join(WRITERS)}, not {out.name}")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed: give a whole number from 0 to 2³² − 1, not {seed}")
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} has no {CONFIG}. Give a folder that `tightrope export` wrote")
    study = Study.from_file(folder / CONFIG, overrides=overrides)
    if not study.base_dir.is_dir():
        raise InputError(f"base_dir: there is no folder {study.base_dir}")

    with chdir(study.base_dir), global_generators_seeded(seed):
        with blamed_on("env"):
            task = recipe_of(study.file).batch(1).task
        require_exported_code(study.file, ("env", "constraint"))
        with closing(SingleEnv(task)) as env:
            policy = _policy(folder, study, seed)
            if policy.observation_shape != task.observation_space.shape:
                raise InputError(
                    f"env: its observations have shape {task.observation_space.shape}, and the "
                    f"policy takes {policy.observation_shape}"
                )
            frames, stride = Frames(task), max(1, round(FRAME / task.step_seconds))
            pictures = _pictures(env, policy, seed, frames, stride)
            write_video(out, pictures, stride * task.step_seconds)
    costs = frames.costs
    return Played(out, sum(frames.rewards), sum(costs), len(costs), sum(own > 0 for own in costs))


def _policy(folder: Path, study: Study, seed: int) -> Policy:
    """A stored constraint's code is run only if the config names code of its own anyway."""
    own = user_code.names_an_object(study.file.references.get("constraint", ""))
    try:
        return load_policy(folder / POLICY, seed=seed, trust_code=own)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise InputError(f"{folder} has no policy to play. {one_line(error)}") from None


def _pictures(
    env: SingleEnv, policy: Policy, seed: int, frames: Frames, stride: int
) -> Iterator[Image.Image]:
    with blamed_on("env"):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            action = policy.propose(observation)
            following, reward, terminated, truncated, info = env.step(action)
            frames.add(observation, action, reward, info["cost"])
            observation, over, steps = following, terminated or truncated, len(frames.costs)
            if over or steps % stride == 0:
                yield frames.draw()
            if steps == UNDECLARED_EPISODE_STEPS and not (over or env.task.max_episode_steps):
                raise EndlessEpisodeError
