"""The trials, scores and choices of a study folder. Each write is one transaction."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from tightrope.envs.paths import PathLike
from tightrope.tuning.archives import unpack
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.contents import Contents, ScoreRow, described, trial_from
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

    def __init__(self, path: PathLike) -> None:
        self.folder = StudyFolder(path)
        manifest = self.manifest = self.folder.manifest()
        self.folder.require_whole()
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
                metrics=tuple(manifest["method"].get("metrics", ())),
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
        # `take_in` may have been stopped between its scores and their trials.
        orphans = "DELETE FROM scores WHERE phase = ? AND trial >= ?"
        self._execute(orphans, self.phase, len(self.optuna.times()))

    def standings(self) -> Standings:
        """All that is stored. What is written last is read first, so that it is never ahead."""
        found = Standings(self.phases, {phase: {} for phase in self.phases})
        tables = self._tables()
        if "scores" not in tables:
            return found
        if "choices" in tables and len(self.phases) > 1:
            made = self._execute("SELECT * FROM choices ORDER BY trials")
            found.choices = [Choice(*row) for row in made]
            entries = self._execute("SELECT * FROM entries ORDER BY rowid")
            for phase, number, params, state, failure in entries:
                failed = Failure(**json.loads(failure)) if failure else None
                trial = Trial(number, json.loads(params), State(state), failure=failed)
                found.trials[phase][number] = trial
        found.trials[self.phase] = {trial.number: trial for trial in self.optuna.trials()}
        self._attach_scores(lambda phase, number: found.trials.get(phase, {}).get(number))
        return found

    def contents(self) -> Contents:
        """All that is stored, for another copy of the record."""
        if "scores" not in self._tables():
            return Contents()
        standings, rows = self.standings(), self._execute("SELECT * FROM scores")
        trials = {
            (phase, number): described(trial)
            for phase, own in standings.trials.items()
            for number, trial in own.items()
        }
        for number, (started, ended) in enumerate(self.optuna.times()):
            trials[self.phase, number] |= {"started": started, "ended": ended}
        return Contents(trials, {row[:4]: ScoreRow(*row) for row in rows}, dict(standings.choices))

    def last_scores(self, phase: str, trial: int) -> list[ScoreRow]:
        """Those of a config's runs that have reached the last checkpoint."""
        query = "SELECT * FROM scores WHERE (phase, trial, step) = (?, ?, ?)"
        return [
            ScoreRow(*row) for row in self._execute(query, phase, trial, self.rules.checkpoints[-1])
        ]

    def devices(self) -> list[str]:
        """What the scores were trained on, where that was recorded."""
        query = "SELECT DISTINCT json_extract(details, '$.origin.device') FROM scores"
        rows = self._execute(query) if "scores" in self._tables() else []
        return sorted(device for (device,) in rows if device)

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

    def baselines(self, phase: str) -> dict[str, dict[str, list[float]]]:
        """Each untrained policy's scores on the episodes of each of a phase's seeds."""
        seeds = [seed for rules in self.phases.values() for seed in rules.seeds]
        places = [seeds.index(seed) for seed in self.phases[phase].seeds]
        found = {}
        for name, own in self.manifest["baselines"].items():
            scores = own if self.manifest["format"] > 3 else {"return": own}
            found[name] = {score: [values[i] for i in places] for score, values in scores.items()}
        return found

    def add_trial(self, phase: str, trial: Trial) -> None:
        self._announce(phase, trial, started=time.time())
        self._put_trial(phase, trial, known=False)

    def promote(self, trial: Trial) -> None:
        self._announce(self.phase, trial)
        self._put_trial(self.phase, trial, known=True)

    def end_trial(self, phase: str, trial: Trial) -> None:
        self._announce(phase, trial, ended=time.time())
        self._put_trial(phase, trial, known=True)

    def add_score(
        self, job: Job, step: int, score: Score, details: Details, policy: bytes | None = None
    ) -> None:
        """`policy` is the archive of the run's policy folder, at the last checkpoint."""
        metrics, behind = json.dumps(score.metrics), json.dumps(details._asdict())
        row = ScoreRow(*job, step, metrics, score.steps_trained, time.time(), behind)
        if policy:
            self.add_policy(row, policy)
        self._before_writing(Contents(scores={row[:4]: row}))
        self._put_scores([row])

    def add_policy(self, row: ScoreRow, policy: bytes) -> None:
        unpack(policy, self.folder.policy(row.trial, row.seed))

    def add_choice(self, choice: Choice) -> None:
        self._before_writing(Contents(choices=dict([choice])))
        self._put_choice(choice)

    def take_in(self, new: Contents) -> None:
        """Store what a later copy of the record holds beyond this one."""
        self._put_scores(new.scores.values())
        stored = self.standings().trials
        trials = {key: trial_from(key[1], own) for key, own in new.trials.items()}
        self._attach_scores(lambda phase, number: trials.get((phase, number)))
        for (phase, number), trial in trials.items():
            times = map(new.trials[phase, number].get, ("started", "ended"))
            self._put_trial(phase, trial, *times, known=number in stored[phase])
        for choice in sorted(new.choices.items()):
            self._put_choice(Choice(*choice))

    def _before_writing(self, change: Contents) -> None:
        """A record that has a copy sends it each change first."""

    def _announce(self, phase: str, trial: Trial, **times: float) -> None:
        self._before_writing(Contents({(phase, trial.number): described(trial) | times}))

    def _put_trial(self, phase: str, trial: Trial, *times: float | None, known: bool) -> None:
        if phase != self.phase:
            self._execute(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?) ON CONFLICT (phase, trial) "
                "DO UPDATE SET state = excluded.state, failure = excluded.failure",
                *(phase, trial.number, json.dumps(trial.params), trial.state.value),
                trial.failure and json.dumps(trial.failure._asdict()),
            )
        elif known:
            self.optuna.update(trial)
        else:
            self.optuna.add(trial, *times)

    def _put_scores(self, rows: Iterable[ScoreRow]) -> None:
        with self._transaction() as db:
            db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _put_choice(self, choice: Choice) -> None:
        self._execute("INSERT INTO choices VALUES (?, ?)", *choice)

    def _attach_scores(self, find: Callable[[str, int], Trial | None]) -> None:
        rows = self._execute("SELECT phase, trial, seed, step, metrics, steps_trained FROM scores")
        for phase, number, seed, step, metrics, trained in rows:
            if own := find(phase, number):
                own.scores.setdefault(step, {})[seed] = Score(json.loads(metrics), trained)

    def _tables(self) -> set[str]:
        exists = self.folder.scores_db.exists()
        return (
            {row[0] for row in self._execute("SELECT name FROM sqlite_master")} if exists else set()
        )

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        with self._transaction() as db:
            return db.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        file = self.folder.scores_db
        try:
            with closing(sqlite3.connect(file, timeout=BUSY_TIMEOUT)) as db, db:
                yield db
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise TightropeError(f"{file} is damaged: {error}") from None
            raise
