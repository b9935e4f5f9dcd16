"""The trials, scores and choices of a study folder. Each write is one transaction."""

import json
import os
import sqlite3
import time
from contextlib import closing
from typing import Any

from tightrope.tuning.record.details import Details
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.record.optuna_store import BUSY_TIMEOUT, OptunaStore
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.standings import Choice, Standings
from tightrope.tuning.search.trials import Failure, Job, Score, State, Trial
from tightrope.tuning.study_file.schema import StudyFile
from tightrope.tuning.study_file.space import Space

TABLES = {
    # The configs of the confirm and test phases.
    "entries": "phase TEXT, trial INTEGER, params TEXT, state TEXT, failure TEXT, "
    "PRIMARY KEY (phase, trial)",
    "choices": "trials INTEGER PRIMARY KEY, winner INTEGER",
    "scores": "phase TEXT, trial INTEGER, seed INTEGER, step INTEGER, metrics TEXT, "
    "steps_trained INTEGER, stored_at REAL, details TEXT, PRIMARY KEY (phase, trial, seed, step)",
}


class Record:
    """Optuna's storage holds the first phase's trials, and tables beside it the rest."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = StudyFolder(path)
        manifest = self.manifest = self.folder.manifest()
        #: The first phase: "tune", or "train".
        self.phase: str = manifest["phase"]
        self.file = StudyFile(**manifest["study"])
        self.space = Space.from_data(manifest["method"]["params"])
        self.phases = {
            phase: Rules(
                seeds=seeds,
                checkpoints=self.file.checkpoints,
                cost_limit=self.file.cost_limit,
                max_cost_regret=self.file.objective.max_cost_regret,
                objective=manifest["method"]["objective"]["maximize"],
            )
            for phase, seeds in manifest["conditions"]["seeds"].items()
            # Format 1 names the confirm and test seeds, but has no runs on them.
            if seeds and (manifest["format"] > 1 or phase == self.phase)
        }
        self.rules = self.phases[self.phase]
        self.optuna = OptunaStore(self.folder.trials_db, manifest["name"], self.space, self.rules)

    def create_tables(self) -> None:
        """Prepare the folder for writing. The scores come last, and show that it is ready."""
        self.optuna.create()
        for name, columns in TABLES.items():
            self._execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")

    def standings(self) -> Standings:
        """All that is stored. What is written last is read first, so that it is never ahead."""
        found = Standings(self.phases, {phase: {} for phase in self.phases})
        exists = self.folder.scores_db.exists()
        tables = self._execute("SELECT name FROM sqlite_master") if exists else []
        if ("scores",) not in tables:
            return found
        if ("choices",) in tables and len(self.phases) > 1:
            made = self._execute("SELECT * FROM choices ORDER BY trials")
            found.choices = [Choice(*row) for row in made]
            entries = self._execute("SELECT * FROM entries ORDER BY rowid")
            for phase, number, params, state, failure in entries:
                failed = Failure(**json.loads(failure)) if failure else None
                trial = Trial(number, json.loads(params), State(state), failure=failed)
                found.trials[phase][number] = trial
        found.trials[self.phase] = {trial.number: trial for trial in self.optuna.trials()}
        rows = self._execute("SELECT phase, trial, seed, step, metrics, steps_trained FROM scores")
        for phase, number, seed, step, metrics, trained in rows:
            if own := found.trials.get(phase, {}).get(number):
                own.scores.setdefault(step, {})[seed] = Score(json.loads(metrics), trained)
        return found

    def details(self, job: Job, step: int) -> tuple[float, Details]:
        """When a score was stored, and what lies behind it."""
        ((stored_at, details),) = self._execute(
            "SELECT stored_at, details FROM scores WHERE (phase, trial, seed, step) = (?, ?, ?, ?)",
            *job,
            step,
        )
        return stored_at, Details(**json.loads(details))

    def curves(self, phase: str, trial: int) -> dict[int, list[dict[str, Any]]]:
        """By seed, a row for each training iteration."""
        curves: dict[int, list[dict[str, Any]]] = {}
        for seed, details in self._execute(
            "SELECT seed, details FROM scores WHERE (phase, trial) = (?, ?) ORDER BY seed, step",
            phase,
            trial,
        ):
            curves.setdefault(seed, []).extend(json.loads(details)["curve"])
        return curves

    def baselines(self, phase: str) -> dict[str, list[float]]:
        """The return of each untrained policy on the episodes of each of a phase's seeds."""
        seeds = [seed for rules in self.phases.values() for seed in rules.seeds]
        places = [seeds.index(seed) for seed in self.phases[phase].seeds]
        return {name: [own[i] for i in places] for name, own in self.manifest["baselines"].items()}

    def add_trial(self, phase: str, trial: Trial) -> None:
        if phase == self.phase:
            self.optuna.add(trial)
        else:
            row = (phase, trial.number, json.dumps(trial.params), trial.state.value)
            self._execute("INSERT INTO entries VALUES (?, ?, ?, ?, NULL)", *row)

    def add_score(self, job: Job, step: int, score: Score, details: Details) -> None:
        stored = json.dumps(score.metrics), score.steps_trained, time.time()
        row = (*job, step, *stored, json.dumps(details._asdict()))
        self._execute("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)

    def promote(self, trial: Trial) -> None:
        self.optuna.promote(trial)

    def end_trial(self, phase: str, trial: Trial) -> None:
        if phase == self.phase:
            self.optuna.end(trial)
        else:
            self._execute(
                "UPDATE entries SET state = ?, failure = ? WHERE (phase, trial) = (?, ?)",
                trial.state.value,
                trial.failure and json.dumps(trial.failure._asdict()),
                phase,
                trial.number,
            )

    def add_choice(self, choice: Choice) -> None:
        self._execute("INSERT INTO choices VALUES (?, ?)", *choice)

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        with closing(sqlite3.connect(self.folder.scores_db, timeout=BUSY_TIMEOUT)) as db, db:
            return db.execute(statement, values).fetchall()
