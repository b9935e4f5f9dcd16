"""Copies a study's report, its plots of choices and its exported policies to MLflow, each once."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, LoggedModelStatus, Run

from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.record.record import Record
from tightrope.tuning.search.trials import Job
from tightrope.tuning.tracking.model import make_model
from tightrope.tuning.wording import trial_name

REPORT_TAG = "tightrope.report"
MODEL = "policy"


def log_report(client: MlflowClient, folder: StudyFolder, parent: Run) -> None:
    if folder.report.is_file() and parent.info.lifecycle_stage != "deleted":
        digest = hashlib.sha256(folder.report.read_bytes()).hexdigest()
        if parent.data.tags.get(REPORT_TAG) != digest:
            client.log_artifact(parent.info.run_id, str(folder.report))
            client.set_tag(parent.info.run_id, REPORT_TAG, digest)


def log_choices(
    client: MlflowClient, record: Record, run: Run, jobs: Sequence[Job], step: int, prefix: str
) -> None:
    """Steps are padded, so that the files are listed in their order."""
    # Matplotlib is slow to import, and only the DDPG family needs it here.
    from tightrope.tuning.report.drawing import styled
    from tightrope.tuning.report.roses import choices_figure

    name = f"{prefix}actions/step-{step:0{len(str(record.rules.checkpoints[-1]))}}.png"
    with styled():
        figure = choices_figure(record, jobs, step, trial_name(jobs[0].trial))
        if figure and run.info.lifecycle_stage != "deleted":
            client.log_figure(run.info.run_id, figure, name, save_kwargs={"dpi": 130})


def log_models(client: MlflowClient, folder: StudyFolder, trials: Mapping[int, Run]) -> None:
    """Each exported policy becomes a model of its trial's run."""
    for file in sorted(folder.mlflow_exports.glob("*.json")):
        summary = json.loads(file.read_bytes())
        number, seed = summary["trial"], summary["policy"]["seed"]
        run, tag = trials[number], f"tightrope.model.seed-{seed}"
        if tag in run.data.tags or run.info.lifecycle_stage == "deleted":
            continue
        params = {name: json.dumps(value) for name, value in summary["params"].items()}
        model = client.create_logged_model(
            run.info.experiment_id,
            MODEL,
            run.info.run_id,
            tags={"trial": str(number), "seed": str(seed)},
            params=params,
        )
        with tempfile.TemporaryDirectory(prefix="tightrope-") as scratch:
            shutil.copytree(folder.policy(number, seed), scratch, dirs_exist_ok=True)
            make_model(Path(scratch))
            client.log_model_artifacts(model.model_id, scratch)
        client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)
        client.log_outputs(
            run.info.run_id, [LoggedModelOutput(model.model_id, step=summary["step"])]
        )
        client.set_tag(run.info.run_id, tag, model.model_uri)
