"""The trials and scores of a study folder. Each write is one transaction."""

import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from functools import cached_property
from typing import Any

import optuna
from optuna.storages import RDBStorage
from optuna.trial import TrialState
from sqlalchemy import URL, NullPool

from tightrope.tuning.record.details import Details
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.search.coordinator import Job
from tightrope.tuning.search.proposals import from_labels, optuna_trial
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Failure, Score, State, Trial
from tightrope.tuning.study_file.schema import StudyFile
from tightrope.tuning.study_file.space import Space

#: How long to wait, in seconds, while another process reads or writes.
BUSY_TIMEOUT = 60
STATES = {
    State.RUNNING: TrialState.RUNNING,
    State.COMPLETE: TrialState.COMPLETE,
    State.PRUNED: TrialState.PRUNED,
    State.FAILED: TrialState.FAIL,
}
SCORES_TABLE = """
CREATE TABLE IF NOT EXISTS scores (
    phase TEXT, trial INTEGER, seed INTEGER, step INTEGER,
    metrics TEXT, steps_trained INTEGER, stored_at REAL, details TEXT,
    PRIMARY KEY (phase, trial, seed, step)
)"""


class Record:
    """Optuna's storage holds the trials, and a table beside it the scores."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = StudyFolder(path)
        self.manifest = self.folder.manifest()
        self.phase: str = self.manifest["phase"]
        self.file = StudyFile(**self.manifest["study"])
        self.space = Space.from_data(self.manifest["method"]["params"])
        self.rules = Rules(
            seeds=self.manifest["conditions"]["seeds"][self.phase],
            checkpoints=self.file.checkpoints,
            cost_limit=self.file.cost_limit,
            max_cost_regret=self.file.objective.max_cost_regret,
            objective=self.manifest["method"]["objective"]["maximize"],
        )

    def create_tables(self) -> None:
        """Prepare a new folder for writing. The scores come last, and show that it is ready."""
        optuna.create_study(
            storage=self._open_storage(create=True),
            study_name=self.manifest["name"],
            direction="maximize",
            load_if_exists=True,
        )
        self._execute(SCORES_TABLE)

    def trials(self) -> list[Trial]:
        """Every trial with its scores, in order."""
        if not self.folder.scores_db.exists() or not self._execute("PRAGMA table_info(scores)"):
            return []
        # Trials are read first: one that has ended then has all its scores.
        states = {theirs: ours for ours, theirs in STATES.items()}
        trials = []
        for stored in self._storage.get_all_trials(self._study_id, deepcopy=False):
            trial = Trial(
                stored.number, from_labels(stored.params, self.space), states[stored.state]
            )
            if trial.state is State.FAILED:
                trial.failure = Failure(**stored.user_attrs["failure"])
            trials.append(trial)
        rows = self._execute(
            "SELECT trial, seed, step, metrics, steps_trained FROM scores "
            "WHERE phase = ? AND trial < ?",
            self.phase,
            len(trials),
        )
        for number, seed, step, metrics, trained in rows:
            trials[number].scores.setdefault(step, {})[seed] = Score(json.loads(metrics), trained)
        return trials

    def details(self, job: Job, step: int) -> tuple[float, Details]:
        """When a score was stored, and what lies behind it."""
        ((stored_at, details),) = self._execute(
            "SELECT stored_at, details FROM scores WHERE (phase, trial, seed, step) = (?, ?, ?, ?)",
            self.phase,
            *job,
            step,
        )
        return stored_at, Details(**json.loads(details))

    def times(self, number: int) -> tuple[datetime | None, datetime | None]:
        """When a trial started and ended."""
        stored = self._storage.get_trial(self._trial_id(number))
        return stored.datetime_start, stored.datetime_complete

    def add_trial(self, trial: Trial) -> None:
        template = optuna_trial(trial.params, self.space, state=TrialState.RUNNING)
        self._storage.create_new_trial(self._study_id, template)

    def add_score(self, job: Job, step: int, score: Score, details: Details) -> None:
        stored = json.dumps(score.metrics), score.steps_trained, time.time()
        row = (self.phase, *job, step, *stored, json.dumps(details._asdict()))
        self._execute("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def end_trial(self, trial: Trial) -> None:
        """Store how a trial ended. Its state goes last, so a crash leaves it running."""
        storage, trial_id = self._storage, self._trial_id(trial.number)
        means = trial.means(self.rules.seeds)
        for step, mean in means.items():
            storage.set_trial_intermediate_value(trial_id, step, self.rules.value(mean))
        values = None
        if trial.failure:
            storage.set_trial_user_attr(trial_id, "failure", trial.failure._asdict())
        else:
            last = means[max(means)]
            storage.set_trial_user_attr(trial_id, "scores", last.metrics)
            constrained = optuna_trial(trial.params, self.space, state=TrialState.RUNNING)
            for name, over in self.rules.constraints(last).items():
                constrained.set_constraint(name, over)
            for key, value in constrained.system_attrs.items():
                storage.set_trial_system_attr(trial_id, key, value)
            values = [self.rules.value(last)] if trial.state is State.COMPLETE else None
        storage.set_trial_state_values(trial_id, STATES[trial.state], values)

    @cached_property
    def _storage(self) -> RDBStorage:
        return self._open_storage(create=False)

    @cached_property
    def _study_id(self) -> int:
        return self._storage.get_study_id_from_name(self.manifest["name"])

    def _open_storage(self, *, create: bool) -> RDBStorage:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return RDBStorage(
            URL.create("sqlite", database=str(self.folder.trials_db)).render_as_string(),
            engine_kwargs={"connect_args": {"timeout": BUSY_TIMEOUT}, "poolclass": NullPool},
            skip_table_creation=not create,
        )

    def _trial_id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        with closing(sqlite3.connect(self.folder.scores_db, timeout=BUSY_TIMEOUT)) as db, db:
            return db.execute(statement, values).fetchall()
