"""Studies on an environment's own metrics, their plots of choices, and teams of one policy."""

import json
import shutil
from functools import partial

import numpy as np
import pytest
from mlflow import MlflowClient

from studies import SMALL_DDPG, mirroring, only_tune, tightrope, write_study
from tightrope.algorithms import evaluate, load_policy
from tightrope.envs import TASKS, make_vec
from tightrope.envs.errors import EnvError
from tightrope.envs.registry import Recipe
from tightrope.tuning import InputError, Study, compare, deploy, play
from tightrope.tuning.report.roses import quarters
from tightrope.tuning.search.trials import Job
from tightrope.tuning.wording import with_interval
from toys import Turn

NAME = "PersistentSurveillance-v0"
PATROL = partial(make_vec, NAME, max_episode_steps=30)
STUDY = {
    "name": "patrol",
    "env": NAME,
    "max_episode_steps": 30,
    "algorithm": "ddpg",
    "checkpoints": [200, 400],
    "eval_episodes": 4,
    "seeds": only_tune(2),
    "objective": {"maximize": "peak_score"},
    "search": {"sampler": "grid"},
    "params": SMALL_DDPG | {"heading": "search"},
    "resources": {"max_concurrent": 1},
}


@pytest.fixture(scope="module")
@mirroring()
def result(tmp_path_factory, ray_running):
    return Study(STUDY).run(tmp_path_factory.mktemp("patrol") / "out")


@pytest.fixture(scope="module")
def best(result):
    result.export(folder := result.record.folder.path / "best")
    return folder


def test_the_metric_picks_the_winner_and_stands_beside_the_baselines(result, best):
    means = result.table().query("step == 400").groupby("params.heading")["peak_score"].mean()
    assert (len(means), result.best.params["heading"]) == (3, means.idxmax())
    summary = json.loads((best / "summary.json").read_text())
    greedy = TASKS[NAME].baselines["greedy"]
    theirs = np.mean(
        [evaluate(greedy, PATROL, seed=s, episodes=4).metrics["peak_score"] for s in (0, 1)]
    )
    beside = summary["baselines"]["greedy"]["peak_score"]
    assert (beside["mean"], beside["gain"]["mean"]) == pytest.approx((theirs, means.max() - theirs))
    fresh = evaluate(
        load_policy(best), PATROL, seed=summary["policy"]["seed"], episodes=4, held_out=True
    )
    assert summary["policy"]["peak_score"]["mean"] == pytest.approx(
        fresh.metrics["peak_score"].mean()
    )


def test_every_trial_has_a_rose_at_every_checkpoint(result, tmp_path):
    client = MlflowClient(f"sqlite:///{result.record.folder.mlflow_db}")
    experiment = client.get_experiment_by_name("patrol").experiment_id
    runs = [run for run in client.search_runs([experiment]) if "trial" in run.data.tags]
    assert len(runs) == 3
    for run in runs:
        names = [own.path for own in client.list_artifacts(run.info.run_id, "actions")]
        assert names == ["actions/step-200.png", "actions/step-400.png"]
        assert {"peak_score", "saturation"} <= run.data.metrics.keys()
    page = result.report(plots=tmp_path).read_text()
    assert page.count("on the diagonals: ") == 2
    assert {"peak-score.pdf", "choices-1-at-400.pdf"} <= {file.name for file in tmp_path.iterdir()}


def test_a_comparison_lists_each_baseline_once_and_the_time_of_a_run(result, tmp_path):
    shutil.copytree(result.record.folder.path, tmp_path / "copy")
    compared = compare([result.record.folder.path, tmp_path / "copy"])
    header, rows = compared.baselines_table()
    assert header == ["baseline", "return", "peak_score"]
    assert [row[0] for row in rows[3:6]] == ["greedy", "out − greedy", "copy − greedy"]
    assert rows[4][2] == with_interval(
        result.summary()["baselines"]["greedy"]["peak_score"]["gain"]
    )
    runs = [Job("tune", result.best.trial, seed) for seed in (0, 1)]
    early, late = (
        np.mean([result.record.details(run, step)[1].origin["cpu_seconds"] for run in runs])
        for step in (200, 400)
    )
    assert 0 < early < late == pytest.approx(compared.scores_table.rows[0][-2])
    compared.report(tmp_path / "page.html", plots=tmp_path / "plots")
    drawn = {file.stem for file in (tmp_path / "plots").iterdir()}
    assert "difference-in-peak-score" in drawn
    assert not drawn & {"cost", "difference-in-cost"}


def test_a_team_is_copies_of_the_policy_and_noise_comes_from_the_seed(best):
    rows = deploy(best, agents=[1, 3], action_noise=[0.1], observation_noise=[1], episodes=8)
    assert [[row[k] for k in ("agents", "action_noise", "observation_noise")] for row in rows] == [
        [team, *noise] for team in (1, 3) for noise in ([0, 0], [0.1, 0], [0, 1])
    ]
    assert len({row["peak_score"]["mean"] for row in rows}) == 6
    policy = load_policy(best)

    def each(observations):
        return np.stack([policy.act(observations[:, agent])[:, 0] for agent in range(3)], axis=1)

    by_hand = evaluate(each, partial(PATROL, agents=3), seed=0, episodes=8, held_out=True).metrics
    for name in ("peak_score", "clustering"):
        assert rows[3][name]["mean"] == pytest.approx(by_hand[name].mean(), rel=1e-4)
    options = ["--agents", 3, "--action-noise", 0.1, "--episodes", 8, "--format", "json"]
    assert json.loads(tightrope("deploy", best, *options).stdout) == rows[3:5]
    assert play(best, agents=3, observation_noise=1).steps == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": [0]}, "--agents: agents must be a whole number"),
        ({"action_noise": [float("nan")]}, "--action-noise"),
        ({"episodes": 0}, "--episodes"),
        ({"overrides": ["metrics=[nope]"]}, "no step's info has the metric 'nope'"),
        ({"overrides": ["env_config.no_fly=true"]}, r"shape \(14,\), and the policy takes \(7,\)"),
    ],
)
def test_a_wrong_deployment_is_named(best, options, message):
    with pytest.raises(InputError, match=message):
        deploy(best, **options)


@pytest.mark.parametrize(
    ("metric", "how", "expected"),
    [
        *(
            ("count", *own)
            for own in [(None, 10), ("sum", 55), ("mean", 5.5), ("max", 10), ("min", 1)]
        ),
        *(("odd", *own) for own in [("last", 1), ("sum", 5), ("mean", 0.5)]),
    ],
)
def test_an_episodes_values_combine_as_asked(metric, how, expected):
    batch = Recipe(Turn, {}, metrics={metric: how}).batch
    played = evaluate(lambda own: np.zeros_like(own, np.float32), batch, seed=0, episodes=3)
    assert played.metrics[metric].tolist() == [expected] * 3


def test_an_episode_without_the_metric_is_an_error_and_not_a_zero():
    batch = Recipe(Turn, {}, metrics={"absent": "last"}).batch
    with pytest.raises(EnvError, match=r"no finite last of info\['absent'\]"):
        evaluate(lambda own: np.zeros_like(own, np.float32), batch, seed=0, episodes=1)


@pytest.mark.parametrize("how", ["sum", "mean", "max", "min"])
def test_a_metric_that_was_once_nan_is_not_passed_over(how):
    class Blown(Turn):
        def step(self, action):
            *rest, _ = super().step(action)
            return *rest, {"gap": {1: np.nan, 2: 0 if how == "min" else -np.inf}.get(self.steps, 1)}

    batch = Recipe(Blown, {}, metrics={"gap": how}).batch
    with pytest.raises(EnvError, match="no finite"):
        evaluate(lambda own: np.zeros_like(own, np.float32), batch, seed=0, episodes=1)


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (-np.pi, np.pi, ["0", "π/2", "±π", "−π/2"]),
        (0, 6.28, ["π", "3π/2", "0 = 2π", "π/2"]),
        (0, 360, ["180", "270", "0 = 360", "90"]),
        (-1, 1, ["0", "0.5", "±1", "−0.5"]),
    ],
)
def test_a_rose_is_labelled_in_the_environments_units(low, high, labels):
    assert quarters(low, high) == labels


def test_ppo_maximises_a_metric_of_a_users_environment(tmp_path, ray_running):
    settings = {"objective": {"maximize": "along"}, "metrics": {"along": "mean", "odd": "sum"}}
    study = write_study(tmp_path, env="my_envs.py:Turn", cost_limit=None, trials=1, **settings)
    table = Study.from_file(study).run(tmp_path / "out").table()
    assert table["along"].between(-1, 1).all()
    assert (table["odd"] == 5).all()
    with pytest.raises(InputError, match=r'metrics\.odd was "sum" and is now "max"'):
        Study.from_file(study, overrides=["metrics.odd=max"]).run(tmp_path / "out")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objective": {"maximize": "peak"}}, "objective.maximize: .* Did you mean 'peak_score'"),
        ({"objective": {"maximize": "retrun"}}, "Did you mean 'return'"),
        ({"objective": {"maximize": "cost"}}, "objective.maximize: unknown score for ddpg"),
        ({"metrics": ["step"]}, "metrics: 'step' has another meaning"),
        ({"metrics": "=1+1"}, "a metric's name is"),
        ({"metrics": {"score": "median"}}, "metrics.score: should be 'last'"),
    ],
)
def test_a_wrong_metric_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        Study(STUDY | changes).plan()
