"""Time stock RLlib PPO, with its env runner and its learner in this process on one core.

The one argument is a JSON object with the fields of `Settings`. The last line printed is a JSON
object with the steps taken, the CPU time of the training loop, the learning curve and the package
versions.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from typing import Any
from unittest import mock

# Ray reads these on import: never start a cluster, never look for an outside network interface.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.single_agent_episode import SingleAgentEpisode

PACKAGES = ("ray", "gymnasium", "torch", "numpy")


@dataclass(frozen=True)
class Settings:
    """What the benchmark fixes. Other hyperparameters keep RLlib's defaults."""

    env: str
    seed: int
    steps: int
    num_envs: int
    batch_size: int
    minibatch_size: int
    epochs: int
    hidden: list[int]
    lr: float
    gamma: float
    gae_lambda: float
    clip: float


def ppo_config(settings: Settings, on_episode_end: Callable[..., None]) -> PPOConfig:
    """Translate the settings."""
    model = DefaultModelConfig(
        fcnet_hiddens=settings.hidden, fcnet_activation="tanh", vf_share_layers=False
    )
    return (
        PPOConfig()
        .environment(settings.env)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=settings.num_envs)
        .learners(num_learners=0)
        .rl_module(model_config=model)
        .training(
            train_batch_size_per_learner=settings.batch_size,
            minibatch_size=settings.minibatch_size,
            num_epochs=settings.epochs,
            lr=settings.lr,
            gamma=settings.gamma,
            lambda_=settings.gae_lambda,
            clip_param=settings.clip,
            use_kl_loss=False,
            kl_coeff=0.0,
            entropy_coeff=0.0,
            # The default of 10 gives the critic no gradient wherever its error exceeds about 3.
            vf_clip_param=float("inf"),
        )
        .callbacks(on_episode_end=on_episode_end)
        .debugging(seed=settings.seed, log_sys_usage=False)
    )


@contextmanager
def without_cluster() -> Iterator[None]:
    """Let an algorithm with no remote workers run without Ray's daemons, and leave no files.

    RLlib puts its config and weights in the object store even when no worker will read them. That
    alone would start a cluster, whose processes use CPU and probe cloud metadata addresses.
    """
    with (
        tempfile.TemporaryDirectory() as log_dir,
        mock.patch("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", log_dir),
        mock.patch("ray.put", lambda value: value),
    ):
        yield


def train(settings: Settings) -> dict[str, Any]:
    """Train for whole iterations until `settings.steps` is reached, timing only the loop."""
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    returns: list[float] = []

    def note_return(
        *, episode: SingleAgentEpisode, prev_episode_chunks: list[SingleAgentEpisode], **_: object
    ) -> None:
        """Add up an episode, which arrives in pieces if it began in an earlier iteration."""
        returns.append(sum(chunk.get_return() for chunk in [*prev_episode_chunks, episode]))

    steps = 0
    curve: list[dict[str, float | None]] = []
    with without_cluster():
        algorithm = ppo_config(settings, note_return).build_algo()
        start = time.process_time()
        while steps < settings.steps:
            steps = int(algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"])
            mean_return = statistics.fmean(returns) if returns else None
            curve.append({"step": steps, "return": mean_return, "cost": None})
            returns.clear()
        cpu_seconds = time.process_time() - start
        algorithm.stop()
    return {
        "steps": steps,
        "cpu_seconds": cpu_seconds,
        "curve": curve,
        "versions": {name: metadata.version(name) for name in PACKAGES},
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(json.dumps(train(Settings(**json.loads(sys.argv[1])))))
