"""One config on one seed: train to each checkpoint, score, and save."""

import math
import os
import pickle
import tempfile
import time
from contextlib import chdir, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from tightrope.algorithms.stores import Store
from tightrope.tuning.archives import pack_folder
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.details import Details
from tightrope.tuning.running.messages import Assignment, Machine, Report
from tightrope.tuning.running.trainees import FlowTrainee, PolicyTrainee, Trainee
from tightrope.tuning.search.trials import Score
from tightrope.tuning.study_file.plan import code_digests

#: A run reports its progress, and can be stopped, this often (seconds).
REPORT_EVERY = 2.0


class Run:
    """Starts from the saved state if there is one, and otherwise from step 0."""

    def __init__(self, assignment: Assignment, store: Store, machine: Machine) -> None:
        self._assignment, self._store = assignment, store
        self._scored = assignment.scored
        self._curve: list[dict[str, Any]] = []
        self._saved_at, self._cpu_seconds = time.monotonic(), 0.0
        os.chdir(assignment.project.folder())
        kind = PolicyTrainee if assignment.plays else FlowTrainee
        self._trainee: Trainee = kind(assignment, "cpu" if machine.device == "cpu" else "cuda")
        require_same_code(assignment)
        self._restore()
        if machine.device != "cpu":
            self._cpu_seconds = math.nan
        self._trainee.prepare()
        where = {"node": machine.node, "device": machine.device, "gpus": machine.gpus}
        self._origin = {**where, "resumed_at": self._trainee.steps_trained}

    def advance(self) -> Report:
        """Train until the next checkpoint, or for a moment if that is further away."""
        trainee, file = self._trainee, self._assignment.file
        step, save_at = file.checkpoints[self._scored], self._saved_at + file.resources.save_every
        deadline = time.monotonic() + REPORT_EVERY
        while trainee.can_train(step):
            began = time.process_time()
            self._curve += trainee.train(step)
            self._cpu_seconds += time.process_time() - began
            now = time.monotonic()
            if now > min(deadline, save_at) and trainee.can_train(step):
                return Report(trainee.steps_trained, saved=now > save_at and self.save())

        last = step == file.checkpoints[-1]
        episodes, histograms = trainee.evaluate(held_out=False)
        held_out = trainee.evaluate(held_out=True).episodes if last else None
        means = {name: float(np.mean(values)) for name, values in episodes.items()}
        score = Score(means | trainee.totals(self._curve), trainee.steps_trained)
        previous = file.checkpoints[self._scored - 1] if self._scored else 0
        curve = [row for row in self._curve if row["step"] > previous]
        timed = {} if math.isnan(self._cpu_seconds) else {"cpu_seconds": self._cpu_seconds}
        origin = self._origin | timed
        result = step, score, Details(episodes, held_out, curve, origin, histograms)
        self._scored += 1
        if last:
            return Report(score.steps_trained, result=result, policy=self._policy())
        return Report(score.steps_trained, self.save(), result)

    def save(self) -> bool:
        """False if the environment's state cannot be saved."""
        require_same_code(self._assignment)
        if key := self._assignment.state_key:
            state = pickle.dumps(
                (self._trainee.trainer.get_state(), self._curve, self._cpu_seconds)
            )
            self._store.put(key, pickle.dumps((self._stamp, self._trainee.steps_trained, state)))
        self._saved_at = time.monotonic()
        return bool(key)

    def close(self) -> None:
        self._trainee.close()

    def _policy(self) -> bytes:
        require_same_code(self._assignment)
        try:
            with tempfile.TemporaryDirectory(prefix="tightrope-") as scratch:
                self._trainee.save(Path(scratch))
                return pack_folder(Path(scratch))
        except OSError as error:
            raise TightropeError(f"a worker cannot write its policy: {error}") from error

    @property
    def _stamp(self) -> tuple[Any, ...]:
        """Saved state holds RLlib's own objects, so only the versions that wrote it read it."""
        return _versions(), self._assignment.params, self._assignment.code

    def _restore(self) -> None:
        key = self._assignment.state_key
        if not (saved := key and self._store.get(key)):
            return
        stamp, steps_trained, state = pickle.loads(saved)
        next_checkpoint = self._assignment.file.checkpoints[self._scored]
        if stamp == self._stamp and steps_trained <= next_checkpoint:
            trainee_state, self._curve, self._cpu_seconds = pickle.loads(state)
            self._trainee.trainer.set_state(trainee_state)


def require_same_code(assignment: Assignment) -> None:
    """Raise if the user's files have changed, since each new environment imports them afresh."""
    with suppress(ImportError, SyntaxError, OSError), chdir(assignment.project.folder()):
        if code_digests(assignment.file) == assignment.code:
            return
    raise TightropeError(
        f"the code of the {' or '.join(assignment.code)} was edited while the study ran. Restore "
        "it and run again to resume"
    )


@cache
def _versions() -> tuple[str, str]:
    return version("tightrope"), version("ray")
