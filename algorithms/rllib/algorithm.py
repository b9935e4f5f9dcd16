"""The base of every algorithm: rollouts, evaluation, results and exact checkpoints."""

import atexit
import math
import secrets
import tempfile
import warnings
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any, ClassVar

import ray
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.core import DEFAULT_MODULE_ID
from threadpoolctl import ThreadpoolController

from tightrope.algorithms.maths.regret import CostRegret
from tightrope.algorithms.params import RolloutParams
from tightrope.algorithms.policy.evaluation import Episodes, evaluate
from tightrope.algorithms.policy.policy import Policy
from tightrope.algorithms.policy.rollout import Rollout
from tightrope.algorithms.rllib.config import ArrayConfig
from tightrope.algorithms.rllib.local_ray import local_ray
from tightrope.algorithms.rllib.runner import batch_maker
from tightrope.envs.probe import probe

# Products of this size gain nothing from more threads, and their sums would depend on the count.
_BLAS = ThreadpoolController().select(user_api="blas")
#: RLlib's names for the entries of `progress`.
EPISODE_RESULTS = {
    "episodes": "num_episodes",
    "return": "episode_return_mean",
    "cost": "episode_cost_mean",
    "length": "episode_len_mean",
}
INEXACT = "the environment cannot restore its state, so training does not continue exactly"


class ArrayAlgorithm(Algorithm):
    """A subclass names its parameters, its `AgentModule` and its `ArrayLearner`."""

    params_class: ClassVar[type[RolloutParams]]
    module_class: ClassVar[type]
    learner_class: ClassVar[type]
    config: Any

    @classmethod
    def get_default_config(cls) -> Any:
        return ArrayConfig(cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if not ray.is_initialized():
            # RLlib would start a stock Ray, which makes connections to the outside.
            until_exit = ExitStack()
            until_exit.enter_context(local_ray())
            atexit.register(until_exit.close)
        self.steps_trained = 0
        #: The last iteration's step, return, cost and regret, with what the learner reported.
        self.progress: dict[str, float | None] = {}
        #: With an action constraint: the infeasible proposals so far, and their summed overshoot.
        self.violations: dict[str, float] = {}
        self._regret, self._restores_env = CostRegret(), True
        with _BLAS.limit(limits=1):
            super().__init__(*args, **kwargs)

    def setup(self, config: Any) -> None:
        self.config = config.copy(copy_frozen=False)
        make_batch = batch_maker(config, self.env_creator)
        if not config.disable_env_checking:
            found, params = (
                probe(make_batch, needs_cost=config.cost_limit is not None),
                config.params,
            )
            params.check_task(lambda name: [getattr(params, name)], found.actions, found.constraint)
            self.config.probed_horizon, self._restores_env = found.horizon, found.restores_state
        with closing(make_batch(1)) as env:
            if constraint := env.task.constraint:
                self.config.found_constraint = constraint.description
                self.violations = {"violations": 0.0, "violation_size": 0.0}
        seed = secrets.randbits(31) if config.seed is None else config.seed
        # Given a seed, RLlib imports torch's compiler, which takes seconds, to seed what is never
        # used here. So the seed goes by another name while the components are built.
        self.config.seed, self.config.run_seed = None, seed
        super().setup(self.config)
        self.config.seed = seed
        self.config.freeze()

    def training_step(self) -> None:
        rollout = self.sample()
        (learned,) = self.learner_group.update(batch=rollout)
        self.steps_trained += rollout.terminated.size
        count = rollout.episodes.shape[1]
        mean_return, cost, length = rollout.episodes.mean(axis=1).tolist() if count else [None] * 3
        self._regret = self._regret.after(self.steps_trained, cost, self.config.cost_limit)
        if self.violations:
            self.violations["violations"] += int((rollout.violations > 0).sum())
            self.violations["violation_size"] += float(rollout.violations.sum())
        self.progress = {
            "step": self.steps_trained,
            "episodes": count,
            "return": mean_return,
            "cost": cost,
            "length": length,
            "cost_regret": self.cost_regret,
            **self.violations,
            **learned,
        }

    def step(self) -> dict[str, Any]:
        with _BLAS.limit(limits=1):
            self.training_step()
        known = {key: math.nan if v is None else v for key, v in self.progress.items()}
        steps = {"num_env_steps_sampled_lifetime": known.pop("step")}
        episodes = {theirs: known.pop(ours) for ours, theirs in EPISODE_RESULTS.items()}
        episodes |= {f"{name}_lifetime": known.pop(name) for name in self.violations}
        result = {
            **self.metrics.compile(),
            **steps,
            "cost_regret": known.pop("cost_regret"),
            "env_runners": episodes | steps,
            "learners": {DEFAULT_MODULE_ID: known},
        }
        interval = self.config.evaluation_interval
        if interval and (self.iteration + 1) % interval == 0:
            result["evaluation"] = self.evaluate()
        return result

    def sample(self) -> Rollout:
        """One rollout with the current policy, from all env runners together."""
        policy = self.exploring_policy()
        return Rollout.side_by_side(self._on_runners(lambda runner: runner.sample(policy=policy)))

    def policy(self) -> Policy:
        """A frozen copy of the current policy: what is scored, and what is exported."""
        return self.get_module().policy()

    def exploring_policy(self) -> Policy:
        """The policy that the next rollout samples from."""
        return self.policy()

    def get_module(self, module_id: str = DEFAULT_MODULE_ID) -> Any:
        (found,) = self.learner_group.foreach_learner(lambda learner: learner.module[module_id])
        return found.get()

    @property
    def cost_regret(self) -> float | None:
        return self._regret.value

    def play(self, *, held_out: bool = False) -> Episodes:
        """This seed's `evaluation_duration` episodes. Training is not affected."""
        with _BLAS.limit(limits=1):
            return evaluate(
                self.policy(),
                batch_maker(self.evaluation_config, self.env_creator),
                seed=self.config.seed,
                episodes=self.config.evaluation_duration,
                held_out=held_out,
            )

    def evaluate(self, parallel_train_future: Any = None) -> dict[str, Any]:
        played = self.play()
        means = {f"episode_{name}_mean": float(own.mean()) for name, own in played.scores().items()}
        counts = {"num_episodes": len(played.lengths), "episode_len_mean": played.lengths.mean()}
        return {"env_runners": counts | means}

    def get_state(self, components: Any = None, **kwargs: Any) -> dict[str, Any]:
        state = super().get_state(components, **kwargs)
        if components is None:
            state["steps_trained"] = self.steps_trained
            state["regret"] = asdict(self._regret)
            state["violation_totals"] = dict(self.violations)
            if self.config.num_env_runners:
                state["remote_runners"] = self._on_runners(lambda runner: runner.get_state())
        return state

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        if "steps_trained" in state:
            self.steps_trained = state["steps_trained"]
            self._regret = CostRegret(**state["regret"])
            self.violations = dict(state["violation_totals"])
            if self.steps_trained and not self._restores_env:
                warnings.warn(INEXACT, stacklevel=1)
        if saved := state.get("remote_runners"):
            self._on_runners(lambda runner: runner.set_state(saved[runner.worker_index - 1]))

    def _on_runners(self, call: Any) -> list[Any]:
        """Call each runner that holds environments, and return the answers in their order."""
        remote = self.config.num_env_runners
        answers = self.env_runner_group.foreach_env_runner(
            lambda runner: (runner.worker_index, call(runner)), local_env_runner=not remote
        )
        if len(answers) < remote:
            raise RuntimeError(f"only {len(answers)} of {remote} env runners answered")
        return [answer for _, answer in sorted(answers, key=lambda pair: pair[0])]

    @classmethod
    def _should_create_evaluation_env_runners(cls, eval_config: Any) -> bool:
        return False

    def _setup_logdir(self) -> None:
        # Outside a Tuner nothing is logged, but RLlib would leave a folder in HOME at each build.
        if self._storage:
            super()._setup_logdir()
        else:
            self._logdir = tempfile.gettempdir()
