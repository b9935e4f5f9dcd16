"""Time Stable-Baselines3's DDPG with a frozen flow of the paper's size after its actor.

The flow is zuko's RealNVP with 6 couplings of 2 × 256 units. It is trained first, outside the
timing, on the paper's 500,000 samples with a softened uniform base. The environment is ours.

The one argument is a JSON object with the arguments of `train`. The last line printed is a JSON
object with the steps taken, the CPU time of the training loop and the flow's accuracy.
"""

import json
import sys
import time
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch
import zuko
from stable_baselines3 import DDPG
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv
from torch.nn.functional import softplus

from tightrope.algorithms.flow.samplers.choice import sample_pairs
from tightrope.envs import Constraint, make, make_vec

BUILD = Path(__file__).parents[2] / "build"
FLOW_STEPS, FLOW_BATCH, FLOW_SAMPLES = 5000, 512, 500_000
FIRST_SOFTENING, LAST_SOFTENING = 0.1, 0.01


class PaperFlow:
    """Not a torch module, so that DDPG spends nothing on optimising or averaging its weights."""

    def __init__(self, constraint: Constraint, saved: Path) -> None:
        self.constraint = constraint
        pairs = sample_pairs(constraint, FLOW_SAMPLES, np.random.default_rng(0))
        states, actions = (torch.tensor(own, dtype=torch.float32) for own in pairs)
        self._scale, self._state_scale = actions.abs().amax(0), states.square().mean(0).rsqrt()
        torch.manual_seed(0)
        self._flow = zuko.flows.RealNVP(
            constraint.size, states.shape[1], transforms=6, hidden_features=[256, 256]
        )
        if not saved.exists():
            self._fit(actions / self._scale, states)
            saved.parent.mkdir(exist_ok=True)
            torch.save(self._flow.state_dict(), saved)
        self._flow.load_state_dict(torch.load(saved))
        self._flow.requires_grad_(False)

    def actions(self, latents: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        return self._scale * self._transform(states).inv(latents)

    def accuracy(self) -> float:
        rng = np.random.default_rng(1)
        states, actions = sample_pairs(self.constraint, 20_000, rng)
        latents = torch.tensor(rng.uniform(-1, 1, actions.shape), dtype=torch.float32)
        actions = self.actions(latents, torch.tensor(states, dtype=torch.float32)).numpy()
        return float((self.constraint.violation(actions, states) == 0).mean())

    def _transform(self, states: torch.Tensor) -> Any:
        return self._flow.transform(states * self._state_scale if states.shape[1] else None)

    def _fit(self, points: torch.Tensor, states: torch.Tensor) -> None:
        optimiser = torch.optim.Adam(self._flow.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=FLOW_STEPS)
        for edge in np.geomspace(FIRST_SOFTENING, LAST_SOFTENING, FLOW_STEPS):
            rows = torch.randint(len(points), (FLOW_BATCH,))
            latents, log_det = self._transform(states[rows]).call_and_ladj(points[rows])
            beyond = softplus((latents - 1) / edge) + softplus((-latents - 1) / edge)
            optimiser.zero_grad()
            (beyond.sum(1) - log_det).mean().backward()
            torch.nn.utils.clip_grad_norm_(self._flow.parameters(), 1.0)
            optimiser.step()
            schedule.step()


def train(env: str, seed: int, steps: int, **own: Any) -> dict[str, Any]:
    constraint = make_vec(env, 1).task.constraint
    flow, observed = (
        PaperFlow(constraint, BUILD / f"paper-flow-{env}.pt"),
        list(constraint.observed),
    )
    model = DDPG(
        "MlpPolicy",
        DummyVecEnv([lambda: make(env)] * own["num_envs"]),
        learning_rate=own["lr"],
        learning_starts=own["warmup_steps"],
        batch_size=own["minibatch_size"],
        tau=own["tau"],
        gamma=own["gamma"],
        train_freq=own["batch_size"] // own["num_envs"],
        gradient_steps=own["batch_size"] * own["updates_per_step"],
        action_noise=NormalActionNoise(*np.outer([0, own["noise"]], np.ones(constraint.size))),
        policy_kwargs={"net_arch": own["hidden"]},
        seed=seed,
        device="cpu",
    )
    for actor in (model.actor, model.actor_target):
        actor.register_forward_hook(
            lambda _, given, latents: flow.actions(latents, given[0][:, observed].float())
        )
    model.learn(own["warmup_steps"])
    start = time.process_time()
    model.learn(steps, reset_num_timesteps=False)
    cpu_seconds = time.process_time() - start

    return {
        "steps": model.num_timesteps - own["warmup_steps"],
        "updates": model._n_updates,
        "cpu_seconds": cpu_seconds,
        "flow_accuracy": flow.accuracy(),
        "versions": {
            name: metadata.version(name) for name in ("stable-baselines3", "zuko", "torch")
        },
    }


if __name__ == "__main__":
    print(json.dumps(train(**json.loads(sys.argv[1]))))
