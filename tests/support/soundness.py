"""What must hold of a study whatever happened to the machines that ran it."""

import pickle
from collections import Counter

import optuna
from mlflow import MlflowClient

from tightrope.tuning.running.states import state_key
from tightrope.tuning.search.trials import Job


def mlflow_runs(uri, name):
    """The runs of the experiment, or none if there is no such experiment yet."""
    client = MlflowClient(uri)
    experiment = client.get_experiment_by_name(name)
    return (
        list(client.search_runs([experiment.experiment_id], max_results=50_000))
        if experiment
        else []
    )


def require_mirrored(result, uri, name):
    """One run for each trial, none of them running, with each mean once."""
    client, runs = MlflowClient(uri), mlflow_runs(uri, name)
    assert Counter(run.data.tags.get("trial") for run in runs) == Counter(
        [None, *(str(trial.number) for trial in result.trials)]
    )
    assert {run.info.status for run in runs} == {"FINISHED"}
    by_trial = {run.data.tags.get("trial"): run for run in runs}
    for trial in result.trials:
        run = by_trial[str(trial.number)]
        means = trial.means(trial.seeds_used(result.record.rules.seeds))
        history = client.get_metric_history(run.info.run_id, "return")
        assert sorted((own.step, own.value) for own in history) == [
            (step, mean.metrics["return"]) for step, mean in means.items()
        ]
        assert {key: float(text) for key, text in run.data.params.items()} == trial.params


def numbers(result):
    """Each stored score, by its run and checkpoint."""
    found = {
        (row["phase"], row["trial"], row["seed"], row["step"]): (row["return"], row["cost"])
        for row in result.rows()
    }
    assert len(found) == len(result.rows())
    return found


def require_whole(result, trials, stored_before):
    """Exactly the trials that were asked for, and every score that was seen on the way."""
    assert result.standings.finished(trials)
    assert [trial.number for trial in result.trials] == list(range(trials))
    assert not any(
        trial.failure for own in result.standings.trials.values() for trial in own.values()
    )
    assert stored_before.items() <= numbers(result).items()
    study = optuna.load_study(
        study_name=None, storage=f"sqlite:///{result.record.folder.trials_db}"
    )
    assert len(study.trials) == trials
    assert all(own.state.is_finished() for own in study.trials)


def saved_steps(store):
    """How far each saved state has come, by its key."""
    states = ((key, store.get(key)) for key in store.keys("saved-runs"))
    return {key: pickle.loads(state)[1] for key, state in states if state}


def resumed_at(result):
    """The step from which each run trained to its last score, by the key of its saved state."""
    last = {(phase, trial, seed): step for phase, trial, seed, step in sorted(numbers(result))}
    return {
        state_key(Job(*run)): result.record.details(Job(*run), step)[1].origin["resumed_at"]
        for run, step in last.items()
    }
