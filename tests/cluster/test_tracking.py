"""A tracking server that is down, closed, or cleared out."""

import shutil
import subprocess
import time

import pytest
from mlflow import MlflowClient

from made_up import made_up
from servers import BASE, until
from soundness import mlflow_runs, require_mirrored
from studies import TIGHTROPE, tightrope, write_study
from tightrope.tuning import Result, TightropeError

OUTAGE = 60


def small(out, name, **settings):
    return made_up(out, lambda _, params, seed: (params["kp"], 1, 0), name=name, **settings)


def test_a_study_trains_to_its_end_during_an_outage_and_mlflow_catches_up(mlflow_server, folder):
    study = write_study(folder, name="outage", mlflow=mlflow_server.uri)
    out, command = folder / "out", [TIGHTROPE, "run", study, "--out", folder / "out"]
    mlflow_server.kill()
    back_at = time.monotonic() + OUTAGE
    with subprocess.Popen(command, env=BASE, stderr=subprocess.PIPE, text=True) as run:
        try:
            until(
                lambda: (out / "scores.db").exists() and Result(out).standings.finished(3),
                "the end",
            )
            time.sleep(max(0, back_at - time.monotonic()))
            assert run.poll() is None
        finally:
            mlflow_server.start()
            mlflow_server.up()
        said = run.communicate(timeout=180)[1]
    assert (run.returncode, said.count("does not answer")) == (0, 1)
    assert "is behind" not in said
    require_mirrored(Result(out), mlflow_server.uri, "outage")


def test_sync_sends_what_is_missing_once_and_an_older_copy_undoes_nothing(mlflow_server, folder):
    uri = mlflow_server.uri
    early = small(folder / "out", "synced", stop_after=9)
    early = Result(shutil.copytree(early.record.folder.path, folder / "early"))
    early.sync(uri)
    runs = mlflow_runs(uri, "synced")
    assert sorted(run.info.status for run in runs) == ["FINISHED", "KILLED", "KILLED"]
    # As if the server had carried out a request whose answer came too late.
    twin = {key: runs[0].data.tags[key] for key in ("tightrope.study", "trial")}
    MlflowClient(uri).create_run(runs[0].info.experiment_id, tags=twin)

    result = small(folder / "out", "synced")
    assert uri in tightrope("sync", folder / "out", env=BASE | {"MLFLOW_TRACKING_URI": uri}).stdout
    with pytest.raises(TightropeError, match="later copy"):
        early.sync(uri)
    require_mirrored(result, uri, "synced")


def test_a_deleted_experiment_is_named_and_another_takes_the_study(mlflow_server, folder):
    uri, result = mlflow_server.uri, small(folder / "out", "deleted", mlflow=mlflow_server.uri)
    MlflowClient(uri).delete_experiment(MlflowClient(uri).create_experiment("deleted"))
    with pytest.raises(TightropeError, match=r"'deleted' has been deleted\. Restore it"):
        result.sync()
    result.sync(experiment="instead")
    require_mirrored(Result(folder / "out"), uri, "instead")


def test_a_wrong_login_is_named_and_not_shown(gateway, folder):
    result = small(folder / "out", "denied")
    login = gateway.uri.replace("://", "://me:wrong-password@")
    user = BASE | {"MLFLOW_TRACKING_TOKEN": "wrong-token"}
    said = tightrope("sync", folder / "out", "--to", login, env=user, code=1).stderr
    assert said.startswith(f"Error: MLflow at {gateway.uri} refused the login (401)")
    kept = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert b"wrong-" not in kept + said.encode()
    assert Result(folder / "out").rows() == result.rows()
