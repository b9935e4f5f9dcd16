"""One study goes through every way of dying, and ends as if nothing had happened."""

import signal
import subprocess
from functools import partial

import pytest

from servers import RayCluster, until
from soundness import mlflow_runs, numbers, require_mirrored, require_whole, resumed_at, saved_steps
from studies import TIGHTROPE, only_tune, tightrope, write_study
from tightrope.algorithms.stores import open_store
from tightrope.tuning import Study, fetch

NAME, FIRST, LAST = "faults", 2000, 200_000
DRIVER, WORKER = "-P -m tightrope.tuning.cluster.job", "ray::ResourceTrainable"


@pytest.fixture
def doomed(base, s3, mlflow_server):
    settings = s3.settings | {"MLFLOW_TRACKING_URI": mlflow_server.uri}
    own = RayCluster(base, "doomed", "--num-cpus=0", settings=settings)
    yield own
    own.kill()


@pytest.mark.long
def test_a_study_outlives_its_driver_its_workers_and_its_head(
    doomed, mlflow_server, folder, request
):
    file = write_study(
        folder,
        name=NAME,
        checkpoints=[FIRST, LAST],
        seeds=only_tune(1),
        search={"sampler": "random", "pruner": "none"},
        resources={"save_every": 1, "max_concurrent": 1},
        storage="s3://bucket/studies",
    )
    place = Study.from_file(file).place
    store, stored, saved = open_store(place), {}, {}
    user = doomed.user(MLFLOW_TRACKING_URI=mlflow_server.uri)
    command = partial(tightrope, env=user)

    def take_stock():
        saved.update(saved_steps(store))
        stored.update(numbers(fetch(place, folder / "seen")))

    def wait_for_a_timed_save():
        def further():
            return any(max(FIRST, saved.get(k, 0)) < n for k, n in saved_steps(store).items())

        until(further, "a save between the checkpoints")

    def nothing_is_running():
        statuses = {run.info.status for run in mlflow_runs(mlflow_server.uri, NAME)}
        return "KILLED" in statuses and "RUNNING" not in statuses

    node = doomed.add_worker("--num-cpus=1")

    # kill -9 of the driver.
    command("submit", file)
    wait_for_a_timed_save()
    (driver,) = doomed.processes(DRIVER)
    driver.kill()
    until(nothing_is_running, "MLflow to hear of the kill")
    assert "killed by signal 9" in command("status", NAME).stdout
    take_stock()

    # SIGTERM, which is how Ray stops a job.
    command("submit", file)
    wait_for_a_timed_save()
    assert "has stopped" in command("stop", file).stdout
    assert nothing_is_running()
    take_stock()

    # Ctrl-C, with the driver in the user's terminal on the head.
    run = ["run", file, "--out", folder / "out", "--address", doomed.address]
    with subprocess.Popen([TIGHTROPE, *run], env=user, stderr=subprocess.PIPE, text=True) as direct:
        wait_for_a_timed_save()
        direct.send_signal(signal.SIGINT)
        assert direct.communicate(timeout=120)[1].startswith("Interrupted.")
    assert direct.returncode == 130
    assert nothing_is_running()
    take_stock()

    # A killed worker, and a lost node. The job goes on by itself.
    command("submit", file, "--set", "trials=4")
    wait_for_a_timed_save()
    (worker,) = node.processes(WORKER)
    worker.kill()
    take_stock()
    wait_for_a_timed_save()
    node.kill()
    take_stock()
    doomed.add_worker("--num-cpus=1")
    wait_for_a_timed_save()

    # A lost head.
    doomed.kill()
    take_stock()
    assert "no Ray cluster answers" in command("logs", NAME, code=1).stderr
    another = request.getfixturevalue("cluster")
    tightrope("submit", file, "--set", "trials=4", "--follow", env=another.user())

    result = fetch(place, folder / "seen")
    require_whole(result, 4, stored)
    require_mirrored(result, mlflow_server.uri, NAME)
    assert not saved_steps(store)
    resumed = resumed_at(result)
    assert all(resumed[key] >= steps > FIRST for key, steps in saved.items() if steps > FIRST)

    # The first trial has been through the most.
    fixed = [f"params.kp={result.trials[0].params['kp']}", "storage=null"]
    whole = numbers(Study.from_file(file, overrides=fixed).train(folder / "whole", seed=0))
    assert whole == {("train", 0, 0, n): numbers(result)["tune", 0, 0, n] for n in (FIRST, LAST)}
