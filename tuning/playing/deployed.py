"""An export's policy in its environment: alone or as a team of copies, with or without noise."""

import math
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from tightrope.algorithms.policy.actions import actions_for
from tightrope.algorithms.policy.files import load_policy
from tightrope.envs import BatchedEnv, user_code
from tightrope.envs.baselines import Rule
from tightrope.envs.batching.task import Task
from tightrope.envs.paths import PathLike, user_path
from tightrope.tuning.errors import InputError, one_line
from tightrope.tuning.results.export import CONFIG, POLICY
from tightrope.tuning.study import Study
from tightrope.tuning.study_file.messages import blamed_on
from tightrope.tuning.study_file.plan import recipe_of, require_exported_code


@dataclass(frozen=True)
class Deployment:
    """Each noise is uniform within ± its size, in the environment's own units."""

    #: The `agents` of the environment's config. None leaves that as it is.
    agents: int | None = None
    action_noise: float = 0.0
    observation_noise: float = 0.0

    def __post_init__(self) -> None:
        for name in ("action_noise", "observation_noise"):
            if not 0 <= (size := getattr(self, name)) < math.inf:
                raise InputError(f"--{name.replace('_', '-')}: give 0 or more, not {size}")


class Export:
    """A folder that `export` wrote. Each override changes a key of its `best.yaml`."""

    def __init__(self, folder: PathLike, overrides: Iterable[str] = ()) -> None:
        self.folder = user_path(folder).resolve()
        if self.folder.name == CONFIG:
            self.folder = self.folder.parent
        if not (self.folder / CONFIG).is_file():
            raise InputError(
                f"{folder} has no {CONFIG}. Give a folder that `tightrope export` wrote"
            )
        study = Study.from_file(self.folder / CONFIG, overrides=overrides)
        self.file, self.base_dir = study.file, study.base_dir
        if self.file.algorithm == "flow":
            raise InputError(f"{folder} holds a flow alone, which plays no episodes")
        if not self.base_dir.is_dir():
            raise InputError(f"base_dir: there is no folder {self.base_dir}")
        with chdir(self.base_dir):
            require_exported_code(self.file, ("env", "constraint"))
        # A stored constraint's code is run only if the config names code of its own anyway.
        trusted = user_code.names_an_object(self.file.references.get("constraint", ""))
        try:
            self.policy = load_policy(self.folder / POLICY, trust_code=trusted)
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise InputError(f"{folder} has no policy to run. {one_line(error)}") from None

    def batch(self, how: Deployment, n: int) -> BatchedEnv:
        """Paths are relative to the working directory, which must be `base_dir`."""
        recipe = recipe_of(self.file)
        if how.agents is not None:
            recipe = replace(recipe, config={**recipe.config, "agents": how.agents})
        with blamed_on("env" if how.agents is None else "--agents"):
            return recipe.batch(n)

    def rule(self, how: Deployment, task: Task, rng: np.random.Generator) -> Rule:
        """Each agent acts on its own row of the observation, with its own noise."""
        policy, space = replace(self.policy, rng=rng), task.action_space
        team = self._team_in(task)
        if how.action_noise and not isinstance(space, gym.spaces.Box):
            raise InputError(f"--action-noise: the actions are {space}, and not numbers")
        actions: Any = actions_for(space)

        def noisy(values: NDArray[Any], size: float) -> NDArray[Any]:
            return values + rng.uniform(-size, size, values.shape) if size else values

        def act(observations: NDArray[Any]) -> NDArray[Any]:
            seen = noisy(observations, how.observation_noise)
            chosen = policy.propose(seen.reshape(len(seen) * team, *policy.observation_shape))
            if not how.action_noise:
                return chosen.reshape(len(seen), *(space.shape or ()))
            moved = noisy(chosen.reshape(len(seen), -1), how.action_noise)
            # That wraps the angles, and clips the rest.
            return actions.to_env(
                (moved - actions.centre) / np.where(actions.radius, actions.radius, 1)
            )

        return act

    def _team_in(self, task: Task) -> int:
        ours, theirs = self.policy.observation_shape, task.observation_space.shape
        team = 1 if theirs == ours else theirs[0]
        if ours not in (theirs, theirs[1:]):
            raise InputError(
                f"env: its observations have shape {theirs}, and the policy takes {ours}"
            )
        space = self.policy.actions.space
        if gym.spaces.flatdim(task.action_space) != team * gym.spaces.flatdim(space):
            raise InputError(
                f"env: its actions are {task.action_space}, and the policy gives {space}"
            )
        return team


def require_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed: give a whole number from 0 to 2³² − 1, not {seed}")
