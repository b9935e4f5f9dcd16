"""One config on one seed: train to each checkpoint, score, and save."""

import os
import pickle
import time
from contextlib import chdir, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ray import cloudpickle

from tightrope.algorithms.policy.evaluation import Episodes
from tightrope.algorithms.policy.files import save_policy
from tightrope.algorithms.registry import algorithm_class
from tightrope.envs import user_code
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.details import Details
from tightrope.tuning.record.folder import write_atomically
from tightrope.tuning.search.trials import Score
from tightrope.tuning.study_file.plan import code_digests
from tightrope.tuning.study_file.schema import StudyFile

#: A run reports its progress, and can be stopped, this often (seconds).
REPORT_EVERY = 2.0
#: It saves its state this often between checkpoints (seconds).
SAVE_EVERY = 60.0


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs to carry a run on."""

    file: StudyFile
    base_dir: Path
    #: The fingerprints of the user's code that the study was started with.
    code: dict[str, str]
    #: The length of an episode, as the check of the environment found it.
    horizon: int | None
    params: dict[str, Any]
    seed: int
    #: How many checkpoints already have a stored score.
    scored: int
    #: Where the state is kept, or None if the environment cannot be restored.
    state_file: Path | None
    policy_folder: Path


class Report(NamedTuple):
    """How far a run is, with a checkpoint's result if it has just reached one."""

    steps_trained: int
    result: tuple[int, Score, Details] | None = None


class Run:
    """Starts from the saved state if there is one, and otherwise from step 0."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._scored = assignment.scored
        self._curve: list[dict[str, Any]] = []
        self._saved_at = time.monotonic()
        os.chdir(assignment.base_dir)
        self._algorithm = _config(assignment).build_algo(use_copy=False)
        self._iteration_steps = self._algorithm.config.params.steps_per_iteration
        require_same_code(assignment)
        self._restore()

    def advance(self) -> Report:
        """Train until the next checkpoint, or for a moment if that is further away."""
        algorithm, checkpoints = self._algorithm, self._assignment.file.checkpoints
        step = checkpoints[self._scored]
        deadline = time.monotonic() + REPORT_EVERY
        while algorithm.steps_trained + self._iteration_steps <= step:
            if time.monotonic() > deadline:
                if time.monotonic() > self._saved_at + SAVE_EVERY:
                    self._save(last=False)
                return Report(algorithm.steps_trained)
            algorithm.train()
            self._curve.append(algorithm.progress)

        last = step == checkpoints[-1]
        played = algorithm.play()
        held_out = _listed(algorithm.play(held_out=True)) if last else None
        self._save(last=last)
        previous = checkpoints[self._scored - 1] if self._scored else 0
        curve = [row for row in self._curve if row["step"] > previous]
        score = Score(
            float(played.returns.mean()),
            float(played.costs.mean()),
            algorithm.cost_regret,
            algorithm.steps_trained,
        )
        self._scored += 1
        return Report(score.steps_trained, (step, score, Details(_listed(played), held_out, curve)))

    def close(self) -> None:
        self._algorithm.stop()

    def _save(self, *, last: bool) -> None:
        assignment, algorithm = self._assignment, self._algorithm
        require_same_code(assignment)
        try:
            if last:
                save_policy(algorithm.policy(), assignment.policy_folder)
            elif assignment.state_file:
                state = pickle.dumps((algorithm.get_state(), self._curve))
                saved = (_versions(), algorithm.steps_trained, state)
                write_atomically(assignment.state_file, pickle.dumps(saved))
        except OSError as error:
            raise TightropeError(f"cannot write to the study folder: {error}") from error
        self._saved_at = time.monotonic()

    def _restore(self) -> None:
        path = self._assignment.state_file
        if path is None or not path.exists():
            return
        versions, steps_trained, state = pickle.loads(path.read_bytes())
        next_checkpoint = self._assignment.file.checkpoints[self._scored]
        if versions == _versions() and steps_trained <= next_checkpoint:
            algorithm_state, self._curve = pickle.loads(state)
            self._algorithm.set_state(algorithm_state)


def require_same_code(assignment: Assignment) -> None:
    """Raise if the user's files have changed, since each new environment imports them afresh."""
    with suppress(ImportError, SyntaxError, OSError), chdir(assignment.base_dir):
        if code_digests(assignment.file) == assignment.code:
            return
    raise TightropeError(
        "the environment's or algorithm's code was edited while the study ran. Restore it and run "
        "again to resume"
    )


def _config(assignment: Assignment) -> Any:
    file = assignment.file
    config = (
        algorithm_class(file.algorithm)
        .get_default_config()
        .environment(file.env, env_config=file.env_config, disable_env_checking=True)
        .training(**assignment.params, cost_limit=file.cost_limit)
        .training(max_episode_steps=file.max_episode_steps)
        .training(device="cuda" if file.resources.gpu else "cpu")
        .evaluation(evaluation_duration=file.eval_episodes)
        .debugging(seed=assignment.seed, log_sys_usage=False)
    )
    config.working_dir = str(assignment.base_dir)
    config.probed_horizon = assignment.horizon
    # Remote env runners unpickle the config before they know where a user's algorithm lives.
    for module in user_code.imported_modules():
        cloudpickle.register_pickle_by_value(module)
    return config


@cache
def _versions() -> tuple[str, str]:
    """Saved state holds RLlib's own objects, so only the versions that wrote it read it."""
    return version("tightrope"), version("ray")


def _listed(played: Episodes) -> dict[str, list[float]]:
    return {"return": played.returns.tolist(), "cost": played.costs.tolist()}
