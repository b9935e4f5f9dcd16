"""One config on one seed: train to each checkpoint, score, and save."""

import os
import pickle
import time
from contextlib import chdir, suppress
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from tightrope.algorithms.folders import write_atomically
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.details import Details
from tightrope.tuning.running.assignment import Assignment
from tightrope.tuning.running.trainees import FlowTrainee, PolicyTrainee, Trainee
from tightrope.tuning.search.trials import Score
from tightrope.tuning.study_file.plan import code_digests

#: A run reports its progress, and can be stopped, this often (seconds).
REPORT_EVERY = 2.0
#: It saves its state this often between checkpoints (seconds).
SAVE_EVERY = 60.0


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
        self._trainee: Trainee = (PolicyTrainee if assignment.plays else FlowTrainee)(assignment)
        require_same_code(assignment)
        self._restore()

    def advance(self) -> Report:
        """Train until the next checkpoint, or for a moment if that is further away."""
        trainee, checkpoints = self._trainee, self._assignment.file.checkpoints
        step = checkpoints[self._scored]
        deadline = time.monotonic() + REPORT_EVERY
        while trainee.can_train(step):
            if time.monotonic() > deadline:
                if time.monotonic() > self._saved_at + SAVE_EVERY:
                    self._save(last=False)
                return Report(trainee.steps_trained)
            self._curve += trainee.train(step)

        last = step == checkpoints[-1]
        episodes = trainee.evaluate(held_out=False)
        held_out = trainee.evaluate(held_out=True) if last else None
        means = {name: float(np.mean(values)) for name, values in episodes.items()}
        score = Score(means | trainee.totals(self._curve), trainee.steps_trained)
        self._save(last=last)
        previous = checkpoints[self._scored - 1] if self._scored else 0
        curve = [row for row in self._curve if row["step"] > previous]
        self._scored += 1
        return Report(score.steps_trained, (step, score, Details(episodes, held_out, curve)))

    def close(self) -> None:
        self._trainee.close()

    def _save(self, *, last: bool) -> None:
        assignment, trainee = self._assignment, self._trainee
        require_same_code(assignment)
        try:
            if last:
                trainee.save(assignment.policy_folder)
            elif assignment.state_file:
                state = pickle.dumps((trainee.trainer.get_state(), self._curve))
                saved = (_versions(), trainee.steps_trained, state)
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
            trainee_state, self._curve = pickle.loads(state)
            self._trainee.trainer.set_state(trainee_state)


def require_same_code(assignment: Assignment) -> None:
    """Raise if the user's files have changed, since each new environment imports them afresh."""
    with suppress(ImportError, SyntaxError, OSError), chdir(assignment.base_dir):
        if code_digests(assignment.file) == assignment.code:
            return
    raise TightropeError(
        f"the code of the {' or '.join(assignment.code)} was edited while the study ran. Restore "
        "it and run again to resume"
    )


@cache
def _versions() -> tuple[str, str]:
    """Saved state holds RLlib's own objects, so only the versions that wrote it read it."""
    return version("tightrope"), version("ray")
