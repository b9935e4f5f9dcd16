"""The env runner of every algorithm."""

import os
from collections.abc import Callable
from contextlib import chdir
from copy import deepcopy
from pathlib import Path
from typing import Any

import gymnasium as gym
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SINGLE_SPACES, INPUT_ENV_SPACES
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable

from tightrope.algorithms.maths.seeding import seed_global_generators
from tightrope.algorithms.policy.policy import Policy
from tightrope.algorithms.policy.rollout import Collector, Rollout
from tightrope.envs import BatchedEnv
from tightrope.envs.registry import Recipe


def batch_maker(
    config: Any, env_creator: Callable[[EnvContext], Any]
) -> Callable[[int], BatchedEnv]:
    """Builds n copies of `config.env`: an id that `make_vec` knows, or any env that RLlib takes."""
    # For a name that the user did not register, RLlib hands over a creator of its own.
    registered = not getattr(env_creator, "func", env_creator).__module__.startswith("ray.rllib.")
    added = config.max_episode_steps, config.constraint, config.env_metrics
    if isinstance(config.env, str) and not registered:
        recipe = Recipe(config.env, config.env_config, *added)
    else:
        context = EnvContext(config.env_config, worker_index=0)
        create = config.env if isinstance(config.env, type) else env_creator
        recipe = Recipe(lambda: create(deepcopy(context)), {}, *added)

    def make_batch(n: int) -> BatchedEnv:
        with chdir(existing(config.working_dir)):
            return recipe.batch(n)

    return make_batch


def existing(working_dir: str) -> str:
    """A checkpoint may be restored on a machine that lacks the folder."""
    return working_dir if Path(working_dir).is_dir() else "."


class ArrayEnvRunner(EnvRunner, Checkpointable):
    """Collects its share of each rollout with the policy that it is handed."""

    def __init__(self, *, config: Any, env_creator: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self._env_creator = env_creator
        self._collector: Collector | None = None
        remote_runners = config.num_env_runners
        if remote_runners and not self.worker_index:
            return
        if self.worker_index:
            os.chdir(existing(config.working_dir))
        params = config.params
        index, runners = max(self.worker_index - 1, 0), max(remote_runners, 1)
        share = range(params.num_envs * index // runners, params.num_envs * (index + 1) // runners)
        seed_global_generators(config.run_seed + index)
        self.env = batch_maker(config, env_creator)(len(share))
        self._collector = Collector(
            self.env,
            seed=config.run_seed,
            share=share,
            num_envs=params.num_envs,
            steps=params.rollout_steps,
            horizon=config.probed_horizon,
        )

    def sample(self, *, policy: Policy) -> Rollout:
        if self._collector is None:
            raise RuntimeError("the remote env runners hold the environments; sample from them")
        return self._collector.collect(policy)

    def get_spaces(self) -> dict[str, tuple[gym.Space[Any], gym.Space[Any]]]:
        single = (self.env.single_observation_space, self.env.single_action_space)
        return {
            INPUT_ENV_SPACES: (self.env.observation_space, self.env.action_space),
            INPUT_ENV_SINGLE_SPACES: single,
            DEFAULT_MODULE_ID: single,
        }

    def assert_healthy(self) -> None:
        assert self._collector is not None or not self.worker_index

    def get_metrics(self) -> Any:
        return self.metrics.reduce()

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {"collector": self._collector and self._collector.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        if self._collector is not None and "collector" in state:
            self._collector.set_state(state["collector"])

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), {"config": self.config, "env_creator": self._env_creator, "worker_index": 0}

    def stop(self) -> None:
        if self.env is not None:
            self.env.close()
