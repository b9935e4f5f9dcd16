"""Copies a record to MLflow: a parent run for the study, and a child run for each trial.

A run's tags say how much of the record it has, and each point takes its time from the record. So
a copy can stop at any moment and be run again.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from tightrope.algorithms.flow.picture import PICTURE
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.record import Record
from tightrope.tuning.results.evidence import Evidence
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import DEFAULTS, Job, State, Trial
from tightrope.tuning.tracking.artifacts import log_choices, log_models, log_report
from tightrope.tuning.tracking.metrics import checkpoint_metrics
from tightrope.tuning.tracking.processes import TRACKING_URI
from tightrope.tuning.tracking.servers import Server
from tightrope.tuning.tracking.view import VIEW_TAG, trials_page, trials_view

STATUS = {
    State.RUNNING: "RUNNING",
    State.COMPLETE: "FINISHED",
    State.PRUNED: "FINISHED",
    State.FAILED: "FAILED",
}
STUDY_TAG = "tightrope.study"
COPIED_TAG = "tightrope.step"
PROGRESS_TAG = "tightrope.progress"
MAX_TEXT = 5000


class MlflowMirror:
    """One study in one tracking store."""

    def __init__(self, record: Record, server: Server | None) -> None:
        """With no server, it is the database in the study folder, from which this process runs."""
        self._record, self._server = record, server
        self._client = MlflowClient(server.uri if server else TRACKING_URI)
        name = (server and server.experiment) or record.manifest["name"]
        found = self._client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "deleted":
            if server:
                raise TightropeError(
                    f"the experiment '{name}' has been deleted. Restore it with `mlflow "
                    f"experiments restore -x {found.experiment_id}`, or name another with "
                    "mlflow.experiment or `sync --experiment`"
                )
            self._client.restore_experiment(found.experiment_id)
        self._experiment = found.experiment_id if found else self._create_experiment(name)

    @property
    def page(self) -> str:
        """Where the study's trials are shown."""
        root = str(self._server or TRACKING_URI)
        return trials_page(root, self._experiment) if root.startswith("http") else root

    def sync(self, *, running: bool) -> None:
        """Bring MLflow up to the record. With `running` false, no run is left as RUNNING."""
        record, standings = self._record, self._record.standings()
        trials, winner = standings.tried, standings.winner if record.phase == "tune" else None
        self._times = record.optuna.times() if trials else []
        runs = self._runs_by_trial()
        parent = runs.get(None) or self._create_parent()
        progress = standings.progress
        if self._server and int(parent.data.tags.get(PROGRESS_TAG, 0)) > progress:
            raise TightropeError(
                "it holds a later copy of this study than the folder does. Fetch the study again"
            )
        unfinished = "RUNNING" if running else "KILLED"

        children = {}
        for trial in trials:
            run = runs.get(str(trial.number)) or self._create_child(trial, parent)
            self._sync_trial(run, trial, standings, best=trial.number == winner)
            status = unfinished if trial.state is State.RUNNING else STATUS[trial.state]
            self._set_status(run, status, [trial])
            children[trial.number] = run

        states = [trial.state for trial in trials]
        tags, metrics = self._new_metrics(parent, standings, DEFAULTS)
        tags |= {f"trials_{state}": states.count(state) for state in State}
        tags[PROGRESS_TAG] = progress
        self._update(parent, self._study_params(), tags | self._outcome(standings, winner), metrics)
        # Tags of an earlier winner must not outlast it.
        for name in parent.data.tags if winner is None else ():
            if name.startswith("best_") and parent.info.lifecycle_stage != "deleted":
                self._client.delete_tag(parent.info.run_id, name)
        log_report(self._client, record.folder, parent)
        log_models(self._client, record.folder, children)
        done = standings.finished(record.manifest["trials"])
        status = "FINISHED" if done else unfinished
        if set(states) == {State.FAILED} and status != "RUNNING":
            status = "FAILED"
        self._set_status(parent, status, trials if done else [])

    def _outcome(self, standings: Standings, winner: int | None) -> dict[str, Any]:
        """The winner's means in its latest phase, and the baselines on the same episodes."""
        phase, best = self._record.phase, {}
        if winner is not None:
            reported = Evidence.on(self._record, standings, winner)[-1]
            phase = reported.phase
            best = reported.means | {"trial": winner, "phase": phase, "verdict": reported.verdict}
        baselines = self._record.baselines(phase).items()
        return {
            **{f"best_{name}": value for name, value in best.items()},
            **{f"{score} of {name}": fmean(own[score]) for name, own in baselines for score in own},
        }

    def _sync_trial(self, run: Run, trial: Trial, standings: Standings, *, best: bool) -> None:
        rules = self._record.rules
        tags, metrics = self._new_metrics(run, standings, trial.number)
        tags |= {
            "state": trial.state,
            "pruned": trial.state is State.PRUNED,
            "feasible": bool(rules.winner([trial])) and not standings.refuted(trial.number),
            "best": best,
            "seeds": len(trial.seeds_used(rules.seeds)),
        }
        picture = self._record.folder.policy(trial.number, rules.seeds[0]) / PICTURE
        completes = trial.state is State.COMPLETE and run.data.tags.get("state") != trial.state
        if completes and picture.exists():
            self._log_picture(run, picture)
        self._update(run, trial.params, tags, metrics)

    def _new_metrics(
        self, run: Run, standings: Standings, number: int
    ) -> tuple[dict[str, Any], list[Metric]]:
        """What `run` lacks of one config's phases, after the tags that vouch for it."""
        tags: dict[str, Any] = {}
        metrics: list[Metric] = []
        for phase, trials in standings.trials.items():
            if not (trial := trials.get(number)):
                continue
            later = "defaults/" if number == DEFAULTS else f"{phase}/"
            prefix = "" if phase == standings.first else later
            seeds = trial.seeds_used(standings.rules[phase].seeds)
            jobs, means = [Job(phase, number, seed) for seed in seeds], trial.means(seeds)
            for step, mean in means.items():
                if step > int(run.data.tags.get(prefix + COPIED_TAG, 0)):
                    metrics += checkpoint_metrics(self._record, jobs, step, mean, prefix)
                    if "saturation" in mean.metrics:
                        log_choices(self._client, self._record, run, jobs, step, prefix)
            tags[prefix + COPIED_TAG] = max(means, default=0)
            if trial.failure:
                tags[f"{prefix}failure"] = f"seed {trial.failure.seed}: {trial.failure.reason}"
        return tags, metrics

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
        ends = filter(None, (self._times[trial.number][1] for trial in trials))
        self._client.set_terminated(run.info.run_id, status, _milliseconds(max(ends, default=None)))

    def _runs_by_trial(self) -> dict[str | None, Run]:
        """A server that answers late may have made a run twice. The second is deleted."""
        runs: dict[str | None, Run] = {}
        for run in sorted(self._existing_runs(), key=_first_choice):
            kept = runs.setdefault(run.data.tags.get("trial"), run)
            if kept is not run and run.info.lifecycle_stage != "deleted":
                self._client.delete_run(run.info.run_id)
        return runs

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
            artifact_location=None
            if self._server
            else self._record.folder.mlflow_artifacts.as_uri(),
            tags={"mlflow.experimentKind": "custom_model_development"},
        )

    def _create_parent(self) -> Run:
        self._client.set_experiment_tag(self._experiment, VIEW_TAG, trials_view(self._record))
        return self._create_run(self._record.manifest["name"], self._record.manifest["created"])

    def _create_child(self, trial: Trial, parent: Run) -> Run:
        started = self._times[trial.number][0] or time.time()
        tags = {"mlflow.parentRunId": parent.info.run_id, "trial": str(trial.number)}
        return self._create_run(f"trial-{trial.number}", started, tags)

    def _create_run(self, name: str, started: float, tags: dict[str, str] | None = None) -> Run:
        tags = {STUDY_TAG: self._record.manifest["id"], **(tags or {})}
        return self._client.create_run(self._experiment, int(1000 * started), tags, name)


def _text(value: Any) -> str:
    return (str(value) if isinstance(value, str) else json.dumps(value))[:MAX_TEXT]


def _milliseconds(moment: float | None) -> int | None:
    return None if moment is None else int(1000 * moment)


def _first_choice(run: Run) -> tuple[bool, int, str]:
    return run.info.lifecycle_stage == "deleted", -len(run.data.tags), run.info.run_id
