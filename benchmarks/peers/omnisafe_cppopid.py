"""Time OmniSafe's CPPOPID, set up to be as fast as it can be on one core.

Run with the Python that `install_omnisafe.sh` builds. The one argument is a JSON object with the
fields of `Settings`. The last line printed is a JSON object with the steps taken, the CPU time of
the training loop, the learning curve and the package versions.
"""

import functools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from typing import Any
from unittest import mock

import omnisafe
import rich
import safety_gymnasium
import torch
from omnisafe.algorithms.on_policy.base import policy_gradient
from omnisafe.common.logger import Logger
from omnisafe.envs.wrapper import ActionScale
from stock_navigation import blank_sky

PACKAGES = ("omnisafe", "safety-gymnasium", "gymnasium", "mujoco", "torch", "numpy")


@dataclass(frozen=True)
class Settings:
    """What the benchmark fixes. Other hyperparameters keep OmniSafe's defaults."""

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
    cost_limit: float


class CurveLogger(Logger):
    """Keeps each iteration's own episodes, beside the window that the PID controller reads."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.curve: list[dict[str, float | None]] = []
        self._steps = 0
        self._returns: list[float] = []
        self._costs: list[float] = []

    def store(self, data: dict[str, Any], /) -> None:
        """Note finished episodes and the step count, and pass everything on unchanged."""
        if "Metrics/EpRet" in data:
            self._returns.append(float(data["Metrics/EpRet"]))
            self._costs.append(float(data["Metrics/EpCost"]))
        self._steps = data.get("TotalEnvSteps", self._steps)
        super().store(data)

    def dump_tabular(self) -> None:
        """End the iteration with one point of the curve."""
        self.curve.append(
            {
                "step": self._steps,
                "return": statistics.fmean(self._returns) if self._returns else None,
                "cost": statistics.fmean(self._costs) if self._costs else None,
            }
        )
        self._returns.clear()
        self._costs.clear()
        super().dump_tabular()

    def torch_save(self) -> None:
        """Save nothing. No setting stops OmniSafe from saving after its last iteration."""


def omnisafe_config(settings: Settings, log_dir: str) -> dict[str, Any]:
    """Translate the settings. OmniSafe's "epoch" is an iteration and its "batch" a minibatch."""
    network = {"hidden_sizes": settings.hidden, "activation": "tanh", "lr": float(settings.lr)}
    iterations = -(-settings.steps // settings.batch_size)
    return {
        "seed": settings.seed,
        "train_cfgs": {
            "device": "cpu",
            "torch_threads": 1,
            "vector_env_nums": settings.num_envs,
            "total_steps": iterations * settings.batch_size,
        },
        "algo_cfgs": {
            "steps_per_epoch": settings.batch_size,
            "batch_size": settings.minibatch_size,
            "update_iters": settings.epochs,
            "gamma": float(settings.gamma),
            "cost_gamma": float(settings.gamma),
            "lam": float(settings.gae_lambda),
            "lam_c": float(settings.gae_lambda),
            "clip": float(settings.clip),
            "entropy_coef": 0.0,
            "kl_early_stop": False,
            "obs_normalize": True,
        },
        "model_cfgs": {"actor": dict(network), "critic": dict(network), "linear_lr_decay": False},
        "lagrange_cfgs": {"cost_limit": float(settings.cost_limit)},
        "logger_cfgs": {"use_tensorboard": False, "use_wandb": False, "log_dir": log_dir},
    }


@contextmanager
def fast_environments() -> Iterator[None]:
    """Remove overheads of Safety-Gymnasium that have no effect on trajectories.

    Environments step in this process, which costs less CPU than one subprocess each and leaves no
    child's time to count.
    """
    in_process = functools.partial(safety_gymnasium.vector.make, asynchronous=False)
    with (
        blank_sky(),
        mock.patch("safety_gymnasium.vector.make", in_process),
    ):
        yield


@contextmanager
def clipped_actions() -> Iterator[None]:
    """Clip samples to the action space, as Tightrope does.

    The simulator clips them anyway, but the reward's control cost would be charged on the
    unclipped ones, which lowers OmniSafe's return for no fault of its learning.
    """
    scale_and_step = ActionScale.step
    with mock.patch.object(
        ActionScale, "step", lambda self, action: scale_and_step(self, action.clamp(-1, 1))
    ):
        yield


def train(settings: Settings) -> dict[str, Any]:
    """Train for whole iterations until `settings.steps` is reached, timing only the loop."""
    rich.reconfigure(quiet=True)
    torch.distributions.Distribution.set_default_validate_args(False)
    with (
        tempfile.TemporaryDirectory() as log_dir,
        fast_environments(),
        clipped_actions(),
        mock.patch.object(policy_gradient, "Logger", CurveLogger),
    ):
        config = omnisafe_config(settings, log_dir)
        algorithm = omnisafe.Agent("CPPOPID", settings.env, custom_cfgs=config).agent
        # Seeding turns this on. On one CPU thread it only adds work, filling empty tensors.
        torch.use_deterministic_algorithms(False)
        start = time.process_time()
        algorithm.learn()
        cpu_seconds = time.process_time() - start
    curve = algorithm.logger.curve
    return {
        "steps": curve[-1]["step"],
        "cpu_seconds": cpu_seconds,
        "curve": curve,
        "versions": {name: metadata.version(name) for name in PACKAGES},
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(json.dumps(train(Settings(**json.loads(sys.argv[1])))))
