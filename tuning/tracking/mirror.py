"""Copies a record to MLflow: a parent run for the study, and a child run for each trial.

A run's tags say how much of the record it has, and each point takes its time from the record. So
a copy can stop at any moment and be run again.
"""

import json
import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from tightrope.algorithms.flow.picture import PICTURE
from tightrope.tuning.record.record import Record
from tightrope.tuning.search.coordinator import Job
from tightrope.tuning.search.trials import Score, State, Trial
from tightrope.tuning.tracking.view import VIEW_TAG, trials_view

CURVES = (
    *("return", "cost", "cost_regret", "lambda", "lambda_p", "lambda_i", "lambda_d"),
    *("violations", "violation_size", "saturation"),
)
#: The most points of a training curve between two checkpoints. The record keeps them all.
MAX_POINTS = 500
STATUS = {
    State.RUNNING: "RUNNING",
    State.COMPLETE: "FINISHED",
    State.PRUNED: "FINISHED",
    State.FAILED: "FAILED",
}
STUDY_TAG = "tightrope.study"
COPIED_TAG = "tightrope.step"
MAX_TEXT = 5000


class MlflowMirror:
    """One study in one tracking store."""

    def __init__(self, record: Record, tracking_uri: str) -> None:
        self._record = record
        self._client = MlflowClient(tracking_uri)
        manifest = record.manifest
        name = manifest["name"]
        found = self._client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "deleted":
            self._client.restore_experiment(found.experiment_id)
        self._experiment = found.experiment_id if found else self._create_experiment(name)

    def sync(self, *, running: bool) -> None:
        """Bring MLflow up to the record. With `running` false, no run is left as RUNNING."""
        record = self._record = Record(self._record.folder.path)
        trials, rules = record.trials(), record.rules
        winner = rules.winner(trials) if record.phase == "tune" else None
        runs = {run.data.tags.get("trial"): run for run in self._existing_runs()}
        parent = runs.get(None) or self._create_parent()
        unfinished = "RUNNING" if running else "KILLED"

        for trial in trials:
            run = runs.get(str(trial.number)) or self._create_child(trial, parent)
            status = unfinished if trial.state is State.RUNNING else STATUS[trial.state]
            self._sync_trial(run, trial, status, best=trial is winner)

        states = [trial.state for trial in trials]
        tags: dict[str, Any] = {f"trials_{state}": states.count(state) for state in State}
        tags |= {
            f"return of {name}": fmean(own) for name, own in record.manifest["baselines"].items()
        }
        if winner:
            best = winner.means(rules.seeds)[rules.checkpoints[-1]].metrics | {
                "trial": winner.number
            }
            tags |= {f"best_{name}": value for name, value in best.items()}
        self._update(parent, self._study_params(), tags, [])
        done = State.RUNNING not in states and len(trials) >= record.manifest["trials"]
        status = "FINISHED" if done else unfinished
        if set(states) == {State.FAILED} and status != "RUNNING":
            status = "FAILED"
        self._set_status(parent, status, trials if done else [])

    def _sync_trial(self, run: Run, trial: Trial, status: str, *, best: bool) -> None:
        rules = self._record.rules
        means = trial.means(rules.seeds)
        copied = int(run.data.tags.get(COPIED_TAG, 0))
        metrics = [
            metric
            for step, mean in means.items()
            if step > copied
            for metric in self._checkpoint_metrics(trial, step, mean)
        ]
        complete = trial.state is State.COMPLETE
        tags = {
            "state": trial.state,
            "pruned": trial.state is State.PRUNED,
            "feasible": complete and rules.feasible(means[max(means)]),
            "best": best,
            COPIED_TAG: max(means, default=0),
        }
        if trial.failure:
            tags["failure"] = f"seed {trial.failure.seed}: {trial.failure.reason}"
        picture = self._record.folder.policy(trial.number, rules.seeds[0]) / PICTURE
        if complete and run.data.tags.get("state") != trial.state and picture.exists():
            self._log_picture(run, picture)
        self._update(run, trial.params, tags, metrics)
        self._set_status(run, status, [trial])

    def _checkpoint_metrics(self, trial: Trial, step: int, mean: Score) -> Iterator[Metric]:
        """The scores at a checkpoint and the training curves up to it, as means over seeds."""
        stored = [
            self._record.details(Job(trial.number, s), step) for s in self._record.rules.seeds
        ]
        when = int(1000 * max(stored_at for stored_at, _ in stored))
        for name, value in mean.metrics.items():
            # The totals of training are the ends of its curves.
            if value is not None and not name.startswith("train_"):
                yield Metric(name, value, when, step)
        curves = [details.curve for _, details in stored]
        stride = max(1, math.ceil(len(curves[0]) / MAX_POINTS))
        for start in range(0, len(curves[0]), stride):
            pieces = [curve[start : start + stride][::-1] for curve in curves]
            for name in CURVES:
                known = ([row[name] for row in own if row.get(name) is not None] for own in pieces)
                if latest := [values[0] for values in known if values]:
                    yield Metric(f"train/{name}", fmean(latest), when, pieces[0][0]["step"])

    def _log_picture(self, run: Run, picture: Path) -> None:
        if run.info.lifecycle_stage != "deleted":
            self._client.log_artifact(run.info.run_id, str(picture))

    def _study_params(self) -> dict[str, Any]:
        manifest, space = self._record.manifest, self._record.space
        conditions = {key.replace(" ", "_"): own for key, own in manifest["conditions"].items()}
        return {
            **{key: value for key, value in conditions.items() if value not in (None, {})},
            "algorithm": manifest["method"]["algorithm"],
            **{f"search/{name}": str(dimension) for name, dimension in space.searched.items()},
            **{f"fixed/{name}": value for name, value in space.fixed.items()},
        }

    def _update(
        self, run: Run, params: dict[str, Any], tags: dict[str, Any], metrics: list[Metric]
    ) -> None:
        """Send what the run lacks. The tags go last, since they vouch for the rest."""
        if run.info.lifecycle_stage == "deleted":
            return
        new_params = [Param(k, _text(v)) for k, v in params.items() if k not in run.data.params]
        new_tags = [
            RunTag(k, _text(v)) for k, v in tags.items() if run.data.tags.get(k) != _text(v)
        ]
        if new_params or metrics:
            self._client.log_batch(run.info.run_id, metrics=metrics, params=new_params)
        if new_tags:
            self._client.log_batch(run.info.run_id, tags=new_tags)

    def _set_status(self, run: Run, status: str, trials: list[Trial]) -> None:
        """A run that has ended did so when the last of `trials` did, or else now."""
        if run.info.status == status or run.info.lifecycle_stage == "deleted":
            return
        if status == "RUNNING":
            self._client.update_run(run.info.run_id, status=status)
            return
        ends = filter(None, (self._record.times(trial.number)[1] for trial in trials))
        self._client.set_terminated(run.info.run_id, status, _milliseconds(max(ends, default=None)))

    def _existing_runs(self) -> Iterator[Run]:
        query, token = f"tags.`{STUDY_TAG}` = '{self._record.manifest['id']}'", None
        while True:
            page = self._client.search_runs(
                [self._experiment], query, ViewType.ALL, page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    def _create_experiment(self, name: str) -> str:
        return self._client.create_experiment(
            name,
            artifact_location=self._record.folder.mlflow_artifacts.as_uri(),
            tags={"mlflow.experimentKind": "custom_model_development"},
        )

    def _create_parent(self) -> Run:
        self._client.set_experiment_tag(self._experiment, VIEW_TAG, trials_view(self._record))
        return self._create_run(self._record.manifest["name"], self._record.manifest["created"])

    def _create_child(self, trial: Trial, parent: Run) -> Run:
        started = self._record.times(trial.number)[0] or datetime.now()
        tags = {"mlflow.parentRunId": parent.info.run_id, "trial": str(trial.number)}
        return self._create_run(f"trial-{trial.number}", started.timestamp(), tags)

    def _create_run(self, name: str, started: float, tags: dict[str, str] | None = None) -> Run:
        tags = {STUDY_TAG: self._record.manifest["id"], **(tags or {})}
        return self._client.create_run(self._experiment, int(1000 * started), tags, name)


def _text(value: Any) -> str:
    return (str(value) if isinstance(value, str) else json.dumps(value))[:MAX_TEXT]


def _milliseconds(moment: datetime | None) -> int | None:
    return None if moment is None else int(1000 * moment.timestamp())
