"""Whole studies through the Python API, on one real Ray."""

import json
import shutil
import sqlite3
from statistics import fmean

import numpy as np
import optuna
import pandas as pd
import pytest
from mlflow import MlflowClient, pyfunc

from studies import mirroring, only_tune, scores, small_study, write_study
from tightrope.algorithms import evaluate, load_policy
from tightrope.envs import make_vec
from tightrope.tuning import InputError, NothingFeasibleError, Result, Study, TightropeError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.tracking.processes import mirrored
from tightrope.tuning.watcher import Watcher

pytestmark = pytest.mark.usefixtures("ray_running")

# A limit this low binds from the start. 7 environments make iterations of 399 steps.
SETTINGS = small_study(
    name="<b>λ 'study'",
    env_config={"boundary": 0.1},
    cost_limit=9,
    trials=9,
    seeds={"tune": 2, "confirm": 2, "test": 3},
    params={"num_envs": 7, "lr": {"low": 1e-3, "high": 3e-2, "log": True}},
)


@pytest.fixture(scope="module")
@mirroring()
def result(tmp_path_factory, ray_running):
    return Study(SETTINGS).run(tmp_path_factory.mktemp("a study #1 é%20?") / "out")


def mlflow_runs(folder):
    client = MlflowClient(f"sqlite:///{folder / 'mlflow.db'}")
    experiment = client.get_experiment_by_name(SETTINGS["name"])
    runs = client.search_runs([experiment.experiment_id])
    return client, {run.info.run_name: run for run in runs}, len(runs)


def test_trials_take_the_same_seeds_in_order_and_are_scored_at_the_checkpoints(result):
    table = result.table()
    assert (table["steps_trained"] == table["step"] // 399 * 399).all()
    assert set(table.query("phase == 'tune'")["trial"]) == set(range(9))
    found = set()
    for (phase, _, state), rows in table.groupby(["phase", "trial", "state"]):
        seeds, steps = tuple(rows["seed"].unique()), tuple(rows["step"].unique())
        assert rows[["seed", "step"]].values.tolist() == [[s, n] for s in seeds for n in steps]
        found.add((phase, state, seeds, steps))
    whole = (1000, 2000, 4000)
    assert found - {("tune", "pruned", (0,), whole)} == {
        ("tune", "pruned", (0,), (1000,)),
        ("tune", "complete", (0, 1), whole),
        ("confirm", "complete", (1000, 1001), whole),
        ("test", "complete", (2000, 2001, 2002), whole),
    }


def test_the_best_is_a_finalist_that_is_feasible_on_the_confirm_seeds(result):
    last = result.table().query("state == 'complete' and step == 4000")
    means = last.groupby(["phase", "trial"])[["return", "cost"]].mean()
    assert set(means.loc["confirm"].index) == set(means.loc["tune"].query("cost <= 9").index)
    assert means.loc[("confirm", result.best.trial), "cost"] <= 9
    assert set(means.loc["test"].index) == {result.best.trial, -1}
    assert result.best.scores["cost"] == pytest.approx(
        means.loc[("test", result.best.trial), "cost"]
    )


def test_optuna_opens_the_trials_with_their_states_and_constraints(result, tmp_path):
    shutil.copy(result.record.folder.trials_db, tmp_path)
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{tmp_path}/optuna.db")
    for theirs, ours in zip(study.trials, result.trials, strict=True):
        assert (theirs.state.name.lower(), theirs.params) == (ours.state, ours.params)
        _, last = ours.means(ours.seeds_used([0, 1])).popitem()
        assert theirs.constraints == {"cost": last.metrics["cost"] - 9}
    assert study.best_trial.number == result.record.rules.winner(result.trials).number


def test_mlflow_mirrors_the_record_and_is_rebuilt_from_it(result, tmp_path):
    copied = StudyFolder(shutil.copytree(result.record.folder.path, tmp_path / "copied"))
    rebuilt = StudyFolder(shutil.copytree(copied.path, tmp_path / "rebuilt"))
    rebuilt.mlflow_db.unlink()
    for folder in (copied, rebuilt):
        with mirrored(folder) as mirror:
            pass
        assert mirror.complete
        client, runs, count = mlflow_runs(folder.path)
        parent = runs[SETTINGS["name"]]
        assert (count, parent.data.tags["best_trial"]) == (10, str(result.best.trial))
        assert float(parent.data.tags["best_return"]) == result.best.scores["return"]
        assert (
            runs[f"trial-{result.best.trial}"].data.metrics["test/cost"]
            == result.best.scores["cost"]
        )
        assert parent.data.metrics["defaults/cost"] == result.summary()["defaults"]["cost"]["mean"]
        for trial in result.trials:
            run, means = runs[f"trial-{trial.number}"], trial.means(trial.seeds_used([0, 1]))
            before_test = [own for own in result.evidence(trial.number) if own.phase != "test"]
            feasible = max((fmean(own.values("cost")) for own in before_test), default=10) <= 9
            assert [run.data.tags[tag] for tag in ("feasible", "pruned", "best")] == [
                json.dumps(flag)
                for flag in (feasible, trial.state == "pruned", trial.number == result.best.trial)
            ]
            assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
            assert run.info.status == parent.info.status == "FINISHED"
            assert {name: float(text) for name, text in run.data.params.items()} == trial.params
            history = client.get_metric_history(run.info.run_id, "cost")
            assert {m.step: m.value for m in history} == {
                n: m.metrics["cost"] for n, m in means.items()
            }
            steps = [m.step for m in client.get_metric_history(run.info.run_id, "train/lambda_i")]
            assert sorted(steps) == list(range(399, max(means), 399))
            assert len(run.data.metrics) == 12 * max(1, len(result.evidence(trial.number)))


def test_the_export_reproduces_its_trial(result, tmp_path):
    summary = result.export(tmp_path / "best")
    tuned = scores(result.rows(), trial=summary["trial"])
    costs = [tuned[seed, 4000][2] for seed in (2000, 2001, 2002)]
    assert summary["cost"]["mean"] == pytest.approx(fmean(costs))
    assert (summary["verdict"], summary["phase"]) == ("undecided", "test")
    assert summary["seeds_over_limit"] == sum(cost > 9 for cost in costs)

    seed, policy = summary["policy"]["seed"], load_policy(tmp_path / "best")
    options = {"make_batch": lambda n: make_vec("SafeCartPole-v0", n, boundary=0.1), "episodes": 4}
    scored = evaluate(policy, seed=seed, **options)
    assert [scored.returns.mean(), scored.costs.mean()] == tuned[seed, 4000][1:3]
    fresh = evaluate(policy, seed=seed, held_out=True, **options)
    assert summary["policy"]["return"]["mean"] == pytest.approx(fresh.returns.mean())

    # Without its earlier checkpoints, and so without the pauses at them.
    config = Study.from_file(tmp_path / "best" / "best.yaml", overrides=["checkpoints=[4000]"])
    trained = scores(config.train(tmp_path / "again", seed=[0, 2001]).rows(), phase="train")
    assert trained == {(seed, 4000): tuned[seed, 4000] for seed in (0, 2001)}


@mirroring()
def test_mlflow_runs_the_exported_policy_even_after_a_move(result, tmp_path):
    result.export(tmp_path / "best")
    moved = Result(shutil.copytree(result.record.folder.path, tmp_path / "moved"))
    assert moved.export(tmp_path / "best") == result.summary()
    client, runs, _ = mlflow_runs(moved.record.folder.path)
    run = runs[f"trial-{result.best.trial}"].info
    (model,) = client.search_logged_models([run.experiment_id])
    assert (model.source_run_id, model.status) == (run.run_id, "READY")
    assert model.artifact_location.startswith((tmp_path / "moved").as_uri())
    seen = np.random.default_rng(0).normal(size=(50, 4))
    expected = load_policy(tmp_path / "best").act(seen)
    for uri, given in (
        (model.artifact_location, seen),
        (tmp_path / "best/policy", pd.DataFrame(seen)),
    ):
        np.testing.assert_array_equal(pyfunc.load_model(str(uri)).predict(given), expected)


def test_an_export_replaces_no_other_files(result, tmp_path):
    (tmp_path / "best.yaml").write_text("mine")
    with pytest.raises(InputError, match="not from this study"):
        result.export(tmp_path)
    assert (tmp_path / "best.yaml").read_text() == "mine"


@mirroring()
def test_more_trials_extend_a_study_and_keep_what_it_has(result, tmp_path):
    folder = shutil.copytree(result.record.folder.path, tmp_path / "out")
    assert Study(SETTINGS | {"trials": 2}).run(folder).rows() == result.rows()
    extended = Study(SETTINGS | {"trials": 11, "resources": {}}).run(folder)
    assert all(row in extended.rows() for row in result.rows())
    assert len({json.dumps(trial.params) for trial in extended.trials}) == 11
    assert mlflow_runs(folder)[2] == 12


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cost_limit": 10}, "cost_limit was 9.0 and is now 10.0"),
        ({"checkpoints": [1000, 4000]}, "checkpoints was"),
        ({"seeds": SETTINGS["seeds"] | {"tune": 3}}, "seeds.tune was"),
        ({"env_config": {}}, "env_config.boundary was 0.1"),
        ({"eval_episodes": 5}, "eval_episodes was"),
        ({"params": SETTINGS["params"] | {"kd": 2}}, "params.kd was 0.3 and is now 2.0"),
    ],
)
def test_a_different_study_is_refused_by_the_field_that_differs(result, changes, message):
    folder = result.record.folder
    before = folder.manifest_file.read_bytes()
    with pytest.raises(InputError, match=message):
        Study(SETTINGS | changes).run(folder.path)
    assert folder.manifest_file.read_bytes() == before


def test_a_folder_that_is_not_free_is_left_alone(result, tmp_path):
    (tmp_path / "policies").mkdir()
    with pytest.raises(InputError, match="policies is in the way"):
        Study(SETTINGS).run(tmp_path)
    with pytest.raises(InputError, match="not a study folder"):
        Result(tmp_path)
    (tmp_path / "study.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer Tightrope"):
        Result(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["policies", "study.json"]


def test_a_stop_between_the_last_score_and_the_verdict_loses_nothing(result, tmp_path):
    folder = shutil.copytree(result.record.folder.path, tmp_path / "out")
    with sqlite3.connect(folder / "optuna.db") as db:
        db.execute("UPDATE trials SET state = 'RUNNING' WHERE number = ?", [result.best.trial])
    assert Result(folder).trials[result.best.trial].state == "running"
    assert Study(SETTINGS).run(folder).rows() == result.rows()


def test_a_trial_that_diverges_fails_alone_and_an_infeasible_study_says_what_to_change(tmp_path):
    path = write_study(
        tmp_path,
        env="my_envs.py:Effort",
        cost_limit=0.001,
        params={"kp": 1, "lr": {"choices": [1e-3, 1e30]}},
        search={"sampler": "grid"},
        trials=None,
    )
    result = Study.from_file(path).run(tmp_path / "out")
    states = {row["params"]["lr"]: (row["state"], row["reason"]) for row in result.rows()}
    assert states == {
        1e-3: ("complete", None),
        1e30: ("failed", "DivergedError: NaN or infinity in the network weights"),
    }
    with pytest.raises(
        NothingFeasibleError, match=r"(?s)closest is trial \d \(lr=0.001\).*set_point"
    ):
        result.export(tmp_path / "best")
    assert not (tmp_path / "best").exists()

    with (tmp_path / "my_envs.py").open("a") as file:
        file.write("Effort.limit = 1\n")
    with pytest.raises(InputError, match="env code has changed"):
        Study.from_file(path).run(tmp_path / "out")


@pytest.mark.parametrize(
    ("how", "trials", "message"),
    [
        ("raise", 50, "trials all failed.*RuntimeError: the gearbox"),
        pytest.param(
            "nan", 2, "2 trials all failed.*NaN or infinity in the rewards", marks=pytest.mark.long
        ),
        ("crash", 1, "process died 3 times"),
    ],
)
def test_a_study_whose_first_trials_all_fail_stops_and_shows_why(tmp_path, how, trials, message):
    path = write_study(
        tmp_path,
        env="my_envs.py:Breaks",
        env_config={"how": how},
        trials=trials,
        seeds=only_tune(1),
        checkpoints=[4000],
    )
    with pytest.raises(TightropeError, match=message) as raised:
        Study.from_file(path).run(tmp_path / "out")
    assert raised.value.exit_code == 1
    assert len(Result(tmp_path / "out").trials) <= 6


def test_a_file_that_a_worker_lacks_stops_the_study_and_fails_no_trial(tmp_path):
    path = write_study(tmp_path, env="my_envs.py:Breaks", env_config={"how": "lack"})
    with pytest.raises(TightropeError, match=r"^on node .*FileNotFoundError: mesh\.stl"):
        Study.from_file(path).run(tmp_path / "out")
    assert {trial.state for trial in Result(tmp_path / "out").trials} == {"running"}


def test_a_users_algorithm_runs_with_its_own_parameter_and_remote_runner(tmp_path):
    path = write_study(
        tmp_path,
        env="my_envs.py:SixValues",
        algorithm="capped.py:CappedPPO",
        cost_limit=1,
        trials=1,
        seeds=only_tune(1),
        params={"lambda_cap": 0.25, "num_env_runners": 1},
    )
    shutil.copy(StudyFolder(__file__).path.parents[2] / "examples/custom/capped.py", tmp_path)
    result = Study.from_file(path).run(tmp_path / "out")
    curve = result.record.curves("tune", 0)[0]
    assert {row["lambda"] for row in curve} == {0.25}


def test_code_edited_during_a_study_stops_it_and_leaves_no_trace(tmp_path):
    path = write_study(tmp_path, env="my_envs.py:Saved", trials=1, seeds=only_tune(1))
    source = tmp_path / "my_envs.py"
    original = source.read_text()

    class Editor(Watcher):
        def planned(self, plan, concurrent_runs):
            source.write_text(original.replace("self.steps == 20", "self.steps == 5"))

    with pytest.raises(TightropeError, match="edited while the study ran"):
        Study.from_file(path).run(tmp_path / "out", watcher=Editor())
    assert not Result(tmp_path / "out").rows()
    assert not list((tmp_path / "out").rglob("*.pickle"))


def test_a_policy_that_learns_to_never_end_stops_the_study(tmp_path):
    params = {"lr": 0.03, "deterministic": True}
    path = write_study(tmp_path, env="my_envs.py:EndsOnlyIfSafe", cost_limit=1e6, params=params)
    with pytest.raises(TightropeError, match=r"^env: .* Set max_episode_steps"):
        Study.from_file(path).run(tmp_path / "out")
    assert {trial.state for trial in Result(tmp_path / "out").trials} == {"running"}
