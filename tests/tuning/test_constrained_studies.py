"""Studies with an action constraint, through the Python API."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from mlflow import MlflowClient

import sets
from studies import SMALL_DDPG, SMALL_FLOW, only_tune, scores, write_study
from tightrope.algorithms import evaluate, load_flow, load_policy
from tightrope.algorithms.flow.quality import SCORES, Exam
from tightrope.envs import make_vec
from tightrope.tuning import InputError, Study
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.study_file.yaml_io import to_yaml
from tightrope.tuning.tracking.processes import mirrored

REACHER = {"name": "reacher", "env": "ConstrainedReacher-v0", "seeds": only_tune(2)}
FLOWPG = REACHER | {"algorithm": "flowpg_ddpg", "checkpoints": [250, 500], "eval_episodes": 4}
GRID = {"search": {"sampler": "grid"}}
ONE_WORKER = {"resources": {"max_concurrent": 1}}


@pytest.fixture(scope="module")
def result(tmp_path_factory, ray_running):
    searched = {"flow_type": {"choices": ["gauge", "learned"]}, "lr": {"choices": [1e-3, 1e-2]}}
    settings = FLOWPG | GRID | {"params": SMALL_DDPG | SMALL_FLOW | searched}
    return Study(settings).run(tmp_path_factory.mktemp("flowpg") / "out")


def test_trials_share_their_flows_and_report_violations(result):
    assert len(list(result.record.folder.flows.glob("*.npz"))) == 2
    table = result.table()
    assert len(table) == 16
    gauge, learned = (rows for _, rows in table.groupby("params.flow_type"))
    assert (gauge[["cost", "violations", "violation_size", "train_violations"]] == 0).all(axis=None)
    assert (gauge["flow_accuracy"] == 1).all()
    assert learned["flow_accuracy"].nunique() == 1
    assert (learned[["train_violations", "train_violation_size"]] > 0).all(axis=None)
    assert (table["cost"] == table["violations"]).all()
    assert table["saturation"].between(0, 1).all()


def test_the_export_reproduces_its_trial_beside_the_baseline(result, tmp_path):
    summary = result.export(tmp_path / "best")
    tuned, seed = scores(result.rows(), trial=summary["trial"]), summary["policy"]["seed"]
    options = {"make_batch": lambda n: make_vec(REACHER["env"], n), "episodes": 4}
    played = evaluate(load_policy(tmp_path / "best"), seed=seed, **options)
    assert [played.returns.mean(), played.costs.mean()] == tuned[seed, 500][1:3]
    still = [evaluate(lambda o: np.zeros((len(o), 2)), seed=own, **options) for own in (0, 1)]
    expected = np.mean([own.returns for own in still])
    assert summary["baselines"]["zero action"]["mean"] == pytest.approx(expected)

    assert summary["flow_recall"]["low"] is None is not summary["return"]["low"]

    again = Study.from_file(tmp_path / "best" / "best.yaml").train(tmp_path / "again", seed=[0, 1])
    assert scores(again.rows()) == tuned


@pytest.mark.long
def test_mlflow_has_the_scores_and_the_picture_even_after_a_move(result, tmp_path):
    moved = StudyFolder(shutil.copytree(result.record.folder.path, tmp_path / "moved"))
    for folder in (result.record.folder, moved):
        with mirrored(folder) as mirror:
            pass
        assert mirror.complete
        client = MlflowClient(f"sqlite:///{folder.mlflow_db}")
        experiment = client.get_experiment_by_name("reacher").experiment_id
        runs = client.search_runs([experiment], "tags.state = 'complete'")
        assert len(runs) == 4
        for run in runs:
            curves = {"train/violations", "train/violation_size", "train/saturation"}
            assert {*SCORES, *curves, "violations", "saturation"} <= set(run.data.metrics)
            assert run.info.artifact_uri.startswith(folder.path.as_uri())
            artifacts = {own.path for own in client.list_artifacts(run.info.run_id)}
            assert artifacts == {"actions", "flow.png"}


def test_a_flow_is_tuned_alone_and_then_used_in_a_full_study(tmp_path, ray_running):
    params = {"flow_type": "learned", "flow_samples": 1000, "flow_lr": {"choices": [1e-5, 1e-2]}}
    settings = REACHER | GRID | {"algorithm": "flow", "checkpoints": [70, 200], "params": params}
    alone = Study(settings | ONE_WORKER).run(tmp_path / "alone")
    assert {(row["step"], row["steps_trained"], row["return"]) for row in alone.rows()} == {
        (70, 70, None),
        (200, 200, None),
    }
    assert (alone.best.params["flow_lr"], alone.best.params["flow_steps"]) == (1e-2, 200)
    summary, flow = alone.export(tmp_path / "best"), load_flow(tmp_path / "best")
    fresh = Exam.of(flow.constraint, summary["policy"]["seed"], held_out=True).scores(flow)
    assert {name: summary["policy"][name]["mean"] for name in SCORES} == pytest.approx(fresh)

    full = Study(FLOWPG | ONE_WORKER | {"flow": "best", "params": SMALL_DDPG}, folder=tmp_path)
    full.run(tmp_path / "full").export(tmp_path / "policy")
    used = load_policy(tmp_path / "policy").flow
    np.testing.assert_array_equal(used.couplings.weights, flow.couplings.weights)
    with pytest.raises(InputError, match="onto another set: its type is ball"):
        Study(FLOWPG | {"flow": "best", "env": "BikeSharing-v0"}, folder=tmp_path).check()
    over_a_preset = Study({"preset": "reacher-flowpg", "flow": "best"}, folder=tmp_path).check()
    assert over_a_preset.space.fixed.items() >= {"flow_lr": 1e-2, "gamma": 0.95}.items()
    shutil.rmtree(tmp_path / "best")
    assert Study.from_file(tmp_path / "policy" / "best.yaml").check().trials == 1


def constrained_study(folder, **changes):
    settings = {"env": "my_envs.py:Aim", "algorithm": "flowpg_ddpg", "checkpoints": [2500]}
    path = write_study(folder)
    shutil.copy(sets.__file__, folder / "my_sets.py")
    path.write_text(to_yaml(settings | changes))
    return path


@pytest.mark.long
def test_a_users_own_constraint_travels_with_the_policy(tmp_path, ray_running):
    project, constraint = tmp_path / "project", {"type": "my_sets.py:Ring", "inner": 0.5}
    path = constrained_study(
        project,
        constraint=constraint,
        checkpoints=[300],
        seeds=only_tune(1),
        params=SMALL_DDPG | SMALL_FLOW,
    )
    Study.from_file(path).run(tmp_path / "out").export(tmp_path / "best")
    with pytest.raises(InputError, match=r"constraint\.inner was 0\.5"):
        Study.from_file(path, overrides=["constraint.inner=0.6"]).run(tmp_path / "out")
    with (project / "my_sets.py").open("a") as file:
        file.write("Ring.integer = False\n")
    with pytest.raises(InputError, match="constraint code has changed"):
        Study.from_file(path).run(tmp_path / "out")

    shutil.rmtree(project)
    with pytest.raises(ValueError, match="trust_code=True"):
        load_policy(tmp_path / "best")
    code = (
        "import numpy, sys; from tightrope.algorithms import load_policy\n"
        "policy = load_policy(sys.argv[1], trust_code=True)\n"
        "print(policy.act(numpy.random.default_rng(0).normal(size=(50, 2))).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "best"])
    lengths = np.linalg.norm(json.loads(printed), axis=1)
    assert 0.5 - 1e-6 <= lengths.min() <= lengths.max() <= 0.8 + 1e-6


BALL = {"type": "ball", "radius": 0.5}
FLOW = {"algorithm": "flow", "constraint": BALL}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "algorithm flowpg_ddpg: needs an action constraint"),
        ({"algorithm": "nfwpo"}, "algorithm nfwpo: needs an action constraint"),
        ({"algorithm": "ddpg", "env": "SafeCartPole-v0"}, "algorithm ddpg: needs continuous"),
        ({"constraint": BALL | {"centre": [5, 5]}}, "constraint: the feasible set is empty"),
        ({"constraint": BALL | {"centre": [0, 0, 0]}}, "centre has 3 values, but the action has 2"),
        ({"constraint": {"type": "bal"}}, "constraint: unknown type 'bal'. Did you mean 'ball'"),
        ({"constraint": "ball"}, "constraint: ball is missing a required argument: 'radius'"),
        ({"constraint": BALL | {"radius": True}}, "constraint: radius must be a number"),
        ({"constraint": "my_sets.py:TakesLow"}, "constraint: TakesLow sets self.low"),
        ({"constraint": "my_sets.py:WronglyMaximised"}, "is feasible and further along"),
        ({"constraint": {"type": "my_sets.py:Ring", "outer": 0.1}}, "the feasible set is empty"),
        ({"algorithm": "flowpg"}, "Did you mean 'flowpg_ddpg'"),
        (
            {
                "constraint": {
                    "type": "ball",
                    "radius": 1.5,
                    "centre": {"observation": 0},
                    "states": {"std": 0.7},
                }
            },
            "within the range that a flow trains on. Narrow constraint.states",
        ),
        ({"constraint": [1]}, "constraint: should be a valid dictionary"),
        ({"constraint": "none.py:Ring"}, "constraint: ImportError: there is no file"),
        ({"constraint": BALL, "env": "ConstrainedHopper-v0"}, "has its own, and cannot take"),
        ({"constraint": "my_sets.py:Ring", "algorithm": "ddpg_projection"}, "a project() method"),
        (
            {
                "constraint": "my_sets.py:Ring",
                "params": {"flow_type": {"choices": ["auto", "gauge"]}},
            },
            "flow_type gauge needs a convex set",
        ),
        (
            {
                "constraint": {"type": "my_sets.py:ExactRing", "inner": 0.5, "outer": 0.500005},
                "params": {"flow_sampler": "rejection"},
            },
            "rejection sampling accepts almost nothing",
        ),
        ({"constraint": BALL, "flow": "nowhere"}, "is not the export of a study with a flow"),
        ({"algorithm": "ddpg", "flow": "best"}, "flow: ddpg takes no trained flow"),
        (FLOW | {"cost_limit": 1}, "cost_limit: a flow alone plays no episodes"),
        (FLOW | {"params": {"flow_steps": 9000}}, "params.flow_steps: 9,000 is past the last"),
        (FLOW | {"objective": {"maximize": "recall"}}, "Did you mean 'flow_recall'"),
        ({"objective": {"maximize": "flow_recall"}}, "objective.maximize: unknown score"),
    ],
)
def test_a_study_that_cannot_run_names_the_cause_and_writes_nothing(tmp_path, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Study.from_file(constrained_study(tmp_path, **changes)).run(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"flow_softening": "search"}, "with a gauge flow, searching flow_softening changes"),
        ({"warmup_steps": 5000}, "an untrained policy is scored"),
    ],
)
def test_check_reports_what_would_surprise(tmp_path, params, message):
    with pytest.warns(UserWarning, match=message):
        Study.from_file(constrained_study(tmp_path, constraint=BALL, params=params)).check()
