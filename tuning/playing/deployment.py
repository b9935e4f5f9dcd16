"""Scores an exported policy as a team, and under noise."""

from collections.abc import Iterable, Sequence
from contextlib import chdir
from dataclasses import asdict
from functools import partial
from itertools import product
from typing import Any

from threadpoolctl import threadpool_limits

from tightrope.algorithms.policy.evaluation import evaluate
from tightrope.envs.baselines import Script
from tightrope.envs.paths import PathLike
from tightrope.tuning.errors import InputError
from tightrope.tuning.inference.intervals import mean_interval
from tightrope.tuning.playing.deployed import Deployment, Export, require_seed
from tightrope.tuning.study_file.messages import blamed_on

MAX_EPISODES = 10_000


def deploy(
    folder: PathLike,
    *,
    agents: Sequence[int] = (),
    action_noise: Sequence[float] = (),
    observation_noise: Sequence[float] = (),
    episodes: int = 128,
    seed: int = 0,
    overrides: Iterable[str] = (),
) -> list[dict[str, Any]]:
    """A row for each team size with no noise, and with each noise alone.

    A row has those three settings, and each score's mean over fresh episodes with its interval.
    """
    require_seed(seed)
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"--episodes: give 1 to {MAX_EPISODES:,}, not {episodes}")
    noises = [(0.0, 0.0), *product(action_noise, [0.0]), *product([0.0], observation_noise)]
    teams: Sequence[int | None] = agents or (None,)
    ways = dict.fromkeys(Deployment(team, *noise) for team, noise in product(teams, noises))
    export, rows = Export(folder, overrides), []
    with chdir(export.base_dir), threadpool_limits(1), blamed_on("env"):
        for how in ways:
            script, batch = Script(partial(export.rule, how)), partial(export.batch, how)
            played = evaluate(script, batch, seed=seed, episodes=episodes, held_out=True)
            scores = played.scores().items()
            rows.append(asdict(how) | {k: mean_interval(own.tolist(), k) for k, own in scores})
    return rows
