"""What a run trains: a policy, through its RLlib algorithm, or a flow alone."""

from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from ray import cloudpickle

from tightrope.algorithms.flow.files import save_flow
from tightrope.algorithms.flow.params import FlowSettings
from tightrope.algorithms.flow.picture import PICTURE, draw
from tightrope.algorithms.flow.quality import Exam
from tightrope.algorithms.flow.training import ON_CPU, FlowTrainer
from tightrope.algorithms.policy.files import save_policy
from tightrope.algorithms.registry import algorithm_class
from tightrope.envs import user_code
from tightrope.tuning.record.folder import FLOWS
from tightrope.tuning.running.messages import Assignment
from tightrope.tuning.search.recent import recent_scores
from tightrope.tuning.study_file.metrics import named_metrics
from tightrope.tuning.study_file.plan import recipe_of

#: A flow alone takes this many gradient steps between looks at the clock.
FLOW_STEPS_AT_ONCE = 50


class Evaluation(NamedTuple):
    #: Each score on each of the seed's episodes.
    episodes: dict[str, list[float]]
    histograms: dict[str, Any] | None = None


class Trainee(Protocol):
    #: Has `get_state` and `set_state`, from which training continues exactly.
    trainer: Any

    @property
    def steps_trained(self) -> int: ...

    def prepare(self) -> None:
        """Do what several runs share, which counts towards the time of none."""

    def can_train(self, until: int) -> bool:
        """Whether `train` would stay within that many steps."""

    def train(self, until: int) -> list[dict[str, Any]]:
        """Train a little. Returns the new rows of the training curve."""

    def evaluate(self, *, held_out: bool) -> Evaluation: ...

    def totals(self, curve: list[dict[str, Any]]) -> dict[str, float | None]:
        """The scores that are no mean over evaluation episodes, given the curve so far."""

    def save(self, folder: Path) -> None:
        """Write what an export holds."""

    def close(self) -> None: ...


class PolicyTrainee:
    def __init__(self, assignment: Assignment, device: str) -> None:
        self.trainer = _config(assignment, device).build_algo(use_copy=False)
        self._params = self.trainer.config.params
        self._flow_scores: dict[str, float] = {}

    @property
    def steps_trained(self) -> int:
        return self.trainer.steps_trained

    def prepare(self) -> None:
        # The first policy brings its flow.
        self.trainer.policy()

    def can_train(self, until: int) -> bool:
        return self.steps_trained + self._params.steps_per_iteration <= until

    def train(self, until: int) -> list[dict[str, Any]]:
        self.trainer.train()
        return [self.trainer.progress]

    def evaluate(self, *, held_out: bool) -> Evaluation:
        played = self.trainer.play(held_out=held_out)
        scores = {name: own.tolist() for name, own in played.scores().items()}
        if (where := played.histograms) is None:
            return Evaluation(scores)
        space = self.trainer.policy().actions.space
        ranges = np.column_stack([space.low.ravel(), space.high.ravel()])[where.angles].tolist()
        counted = {"counts": where.counts.tolist(), "angles": where.angles, "ranges": ranges}
        return Evaluation(scores, counted)

    def totals(self, curve: list[dict[str, Any]]) -> dict[str, float | None]:
        algorithm = self.trainer
        if (flow := algorithm.policy().flow) and not self._flow_scores:
            self._flow_scores = Exam.of(flow.constraint, self._params.flow_seed).scores(flow)
        trained = {f"train_{name}": total for name, total in algorithm.violations.items()}
        recent = recent_scores(curve) if self._params.scored_as_trained else {}
        return {"cost_regret": algorithm.cost_regret, **recent, **trained, **self._flow_scores}

    def save(self, folder: Path) -> None:
        policy = self.trainer.policy()
        save_policy(policy, folder)
        if policy.flow:
            draw(policy.flow, folder / PICTURE)

    def close(self) -> None:
        self.trainer.stop()


class FlowTrainee:
    def __init__(self, assignment: Assignment, device: str) -> None:
        with closing(recipe_of(assignment.file).batch(1)) as env:
            constraint = env.task.constraint
        assert constraint
        reference = ON_CPU
        if device != "cpu":
            import torch

            reference = torch.empty(0, device=device)
        settings, seed = FlowSettings(**assignment.params), assignment.seed
        self.trainer: Any = FlowTrainer(constraint, settings, seed, reference)
        self._exam = cache(partial(Exam.of, constraint, seed))

    @property
    def steps_trained(self) -> int:
        return self.trainer.steps

    def prepare(self) -> None:
        return

    def can_train(self, until: int) -> bool:
        return self.steps_trained < min(until, self.trainer.settings.flow_steps)

    def train(self, until: int) -> list[dict[str, Any]]:
        self.trainer.train(min(until, self.steps_trained + FLOW_STEPS_AT_ONCE))
        return []

    def evaluate(self, *, held_out: bool) -> Evaluation:
        scores = self._exam(held_out=held_out).scores(self.trainer.flow)
        return Evaluation({name: [value] for name, value in scores.items()})

    def totals(self, curve: list[dict[str, Any]]) -> dict[str, float | None]:
        return {}

    def save(self, folder: Path) -> None:
        flow = self.trainer.flow.on(ON_CPU)
        save_flow(flow, folder)
        draw(flow, folder / PICTURE)

    def close(self) -> None:
        return


def _config(assignment: Assignment, device: str) -> Any:
    file = assignment.file
    config = (
        algorithm_class(file.algorithm)
        .get_default_config()
        .environment(file.env, env_config=file.env_config, disable_env_checking=True)
        .training(**assignment.params, cost_limit=file.cost_limit)
        .training(max_episode_steps=file.max_episode_steps, constraint=file.constraint)
        .training(env_metrics=named_metrics(file))
        .training(device=device, flow_cache=f"{assignment.store}/{FLOWS}")
        .evaluation(evaluation_duration=file.eval_episodes)
        .debugging(seed=assignment.seed, log_sys_usage=False)
    )
    config.working_dir = str(assignment.project.folder())
    config.probed_horizon = assignment.horizon
    # Remote env runners unpickle the config before they know where a user's algorithm lives.
    for module in user_code.imported_modules():
        cloudpickle.register_pickle_by_value(module)
    return config
