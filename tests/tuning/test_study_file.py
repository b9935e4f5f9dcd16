import re
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

import toys
from studies import small_study, write_study
from tightrope.algorithms.registry import ALGORITHMS
from tightrope.tuning import InputError, Study
from tightrope.tuning.cli.live import describe
from tightrope.tuning.study import Watcher
from tightrope.tuning.study_file.presets import PRESETS, preset
from tightrope.tuning.study_file.schema import Seeds
from tightrope.tuning.study_file.template import new_study, param_rows

ROOT = Path(__file__).parents[2]
MINIMAL = "env: SafeCartPole-v0\nalgorithm: pid_lagrangian_ppo\ncheckpoints: [64000]\n"


class Warnings(Watcher):
    def __init__(self):
        self.seen = []

    def warn(self, message):
        self.seen.append(message)


def plan_of(tmp_path, content, *overrides):
    path = tmp_path / "my study é.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Study.from_file(path, overrides=overrides).check()


def test_three_keys_are_enough_and_a_limit_selects_the_gains(tmp_path):
    plan = plan_of(tmp_path, MINIMAL + "cost_limit: 25")
    assert list(plan.space.searched) == ["kp", "ki", "kd", "set_point"]
    assert (plan.file.name, plan.trials, plan.seeds["tune"]) == ("my study é", 24, [0, 1, 2])
    assert "kp" not in plan_of(tmp_path, MINIMAL).space.searched


@pytest.mark.parametrize("quote", ["", '"'])
def test_numbers_are_read_as_people_type_them(tmp_path, quote):
    text = MINIMAL.replace("64000", "'64_000', '1e6'") + "params: {lr: '1e-3', epochs: '4.0'}"
    plan = plan_of(tmp_path, text.replace("'", quote))
    assert plan.file.checkpoints == [64_000, 1_000_000]
    assert (plan.space.fixed["lr"], plan.space.fixed["epochs"]) == (0.001, 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = f"name: 2027-01-02  # λ\n{MINIMAL}env_config:\nsearch:\n"
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert plan_of(tmp_path, saved).file == plan_of(tmp_path, text).file


def test_empty_values_and_infinities(tmp_path):
    plan = plan_of(tmp_path, MINIMAL + "env_config: {boundary: .inf}\nparams:\n  lr:")
    assert (plan.file.env_config, plan.space.fixed["lr"]) == ({"boundary": float("inf")}, 1e-3)


def test_an_id_that_only_this_process_knows_is_refused():
    gym.register("OnlyHere-v0", toys.Mix)
    with pytest.raises(InputError, match=r"my_envs\.py:OnlyHere-v0"):
        Study(small_study(env="OnlyHere-v0")).check()


def test_set_acts_as_if_written_in_the_file(tmp_path):
    text = MINIMAL + "cost_limit: 1\nparams: {kp: {low: 1, high: 2}}"
    plan = plan_of(tmp_path, text, "params.kp.high=1e1", "seeds.tune=[7, 9]", "params.ki=search")
    assert (plan.space.searched["kp"].high, plan.seeds["tune"]) == (10, [7, 9])
    assert plan.space.searched["ki"].log


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_a_whole_study_that_searches_nothing(tmp_path, name):
    plan, alone = plan_of(tmp_path, f"preset: {name}"), Study.from_file(PRESETS[name]).plan()
    assert (plan.identity(), plan.trials, plan.warnings) == (alone.identity(), 1, [])
    # So that no change of a default can change it.
    assert preset(name)["params"].keys() == plan.space.fixed.keys()
    started = plan_of(tmp_path, new_study(file="s.yaml", preset=name))
    assert started.conditions() == plan.conditions()
    assert started.space.fixed | started.defaults == plan.space.fixed


@pytest.mark.parametrize(
    ("steps", "params", "ends"),
    [
        (8_000, "ki: search, batch_size: 4000", [0.01, 1]),
        (160_000, "ki: search, batch_size: 4000", [0.01, 1]),
        (16_000_000, "ki: search, batch_size: 4000", [0.0001, 0.01]),
        (1_600_000, "ki: search, batch_size: {choices: [1000, 16000]}", [0.001, 0.1]),
        (16_000_000, "ki: {low: 0.01, high: 1}", [0.01, 1]),
    ],
)
def test_the_default_range_of_ki_follows_the_number_of_iterations(tmp_path, steps, params, ends):
    text = f"preset: halfcheetah-pid\nenv: SafeCartPole-v0\ncheckpoints: [{steps}]\n"
    assert plan_of(tmp_path, text + f"params: {{{params}}}").space.extremes("ki") == ends


def test_a_study_overrides_its_preset_and_is_tested_against_it(tmp_path):
    text = "preset: halfcheetah-pid\nenv: SafeCartPole-v0\ncheckpoints: [80_000]\n"
    plan = plan_of(tmp_path, text + "params: {kp: search, ki: 0.5, minibatch_size: null}")
    tuned = preset("halfcheetah-pid")["params"]
    assert (plan.file.env, plan.file.cost_limit) == ("SafeCartPole-v0", 25)
    assert plan.defaults == {"kp": tuned["kp"]}
    assert re.search(
        r"preset halfcheetah-pid\n  search kp: .*tested against 0.3\n", describe(plan, 0)
    )
    expected = {"ki": 0.5, "minibatch_size": 256, "anneal_steps": 80_000}
    assert plan.space.fixed.items() >= (expected | {"set_point": tuned["set_point"]}).items()
    alone = plan_of(tmp_path, text + "params: {kp: search}", "test_defaults=false")
    assert 2 * alone.budget["test"] == plan.budget["test"]
    assert plan_of(tmp_path, text, "cost_limit=null").file.cost_limit is None
    with pytest.raises(InputError, match=r"preset: .* and ddpg has no kp"):
        plan_of(tmp_path, text, "algorithm=ddpg")


BOMB = "env_config:\n  a0: &a0 [1, 1]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("trails: 3", "trails: unknown key. Did you mean 'trials'"),
        ("preset: pointgoal1", "Did you mean 'pointgoal1-pid'"),
        ("preset: [a]", "preset: should be a valid string"),
        ("search: {samplr: gp}", "search.samplr: unknown key. Did you mean 'sampler'"),
        ("search: {sampler: cma}", "search.sampler: should be 'tpe', 'gp', 'random' or 'grid'"),
        ("params: {Kp: 1}", "params.Kp: unknown parameter. Did you mean 'kp'"),
        ("params: {kp: {low: 1, hihg: 2}}", "params.kp.hihg: unknown key. Did you mean 'high'"),
        ("params: {kp: {low: 1}}", "params.kp: give a value"),
        ("params: {kp: {low: 2, high: 1}}", "params.kp: the range is reversed"),
        ("params: {kp: {low: -1, high: 1}}", "params.kp.low: should be greater than or equal to 0"),
        ("params: {kp: {low: 0, high: 1, log: true}}", "params.kp.low: must be above 0"),
        ("params: {gamma: {choices: [0.9, 2]}}", "params.gamma.choices[1]: should be less than"),
        ("params: {kp: {choices: []}}", "params.kp.choices: list should have at least 1"),
        ("params: {kp: {choices: [1, 1.0]}}", "params.kp.choices: 1.0 is listed twice"),
        ("params: {kp: [1, 2]}", "params.kp: takes one value. To search, write {choices: [1, 2]}"),
        ("params: {kp: .nan}", "params.kp: should be a finite number"),
        ("params: {kp: true}", "params.kp: should be a number"),
        ("params: {epochs: 2.5}", "params.epochs: should be a valid integer"),
        ("params: {balance: {low: 0, high: 1}}", "params.balance: is not a number"),
        ("params: {batch_size: {choices: [100, 1e5]}}", "params.batch_size: a batch of 100,000"),
        ("params: {batch_size: 8}", "params: batch_size (8) must be at least num_envs (16)"),
        ("params: {kp: 1, kp: 2}", 'line 4: duplicate key "kp"'),
        ("env: Other-v0", 'line 4: duplicate key "env"'),
        ("search: {sampler: grid}", "params.lr: search.sampler grid needs choices"),
        ("seeds: {tune: [1, 2], test: [2]}", "seeds: seed 2 is in tune and again in test"),
        ("seeds: {tune: 0}", "seeds.tune: the search needs at least one seed"),
        ("seeds: {tune: 1e9}", "seeds.tune: should be less than or equal to 1000"),
        ("seeds: 3", "seeds: should be a mapping"),
        ("cost_limit: -1", "cost_limit: should be greater than or equal to 0"),
        ("objective: {max_cost_regret: 1}", "objective.max_cost_regret needs a cost_limit"),
        ("resources: {cpu: 9999}", "resources.cpu: a run asks for 9999 CPU"),
        ("env_config: {boundry: 1}", "env: SafeCartPole-v0 takes no env_config key 'boundry'"),
        ("trials:\xa03\nname: a", "line 4: a non-breaking space"),
        ("env_config: {max_episode_steps: -1}", "env: max_episode_steps must be a whole number"),
        ("env_config: {prices: {1: 2}}", "env_config: takes numbers, text, lists and mappings"),
        ("params:\n\tkp: 1", "line 5: YAML does not allow a tab"),
        ("trials: !!python/object/apply:os.getpid []", "line 4: could not determine a constructor"),
        pytest.param("env_config: " + "[" * 500 + "]" * 500, "nested more than", id="deep"),
        pytest.param(BOMB, "expands to more than", id="aliases"),
        pytest.param("#" * 200_000, "larger than a study file may be", id="large"),
    ],
)
def test_bad_input_names_its_field(tmp_path, extra, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_of(tmp_path, MINIMAL + extra)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "missing.py:make_env"}, "env: ImportError: there is no file"),
        ({"env": "broken.py:make_env"}, "env: ModuleNotFoundError: No module named 'no_such'"),
        ({"env": "CartPole-v1"}, "env: the environment reports no cost"),
        ({"env": "my_envs.py:Endless"}, "Set max_episode_steps"),
        ({"algorithm": "pid_lagrange_ppo"}, "Did you mean 'pid_lagrangian_ppo'"),
        ({"algorithm": "my_envs.py:Mix"}, "algorithm: my_envs.py:Mix is not a subclass"),
        ({"checkpoints": [2000, 1000]}, "checkpoints: must increase"),
        ({"checkpoints": None}, "checkpoints: is required"),
        ({"resources": {"gpu": 1}}, "resources.gpu: a run asks for 1 GPU"),
    ],
)
def test_a_study_that_cannot_run_writes_nothing(tmp_path, changes, message, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (tmp_path / "broken.py").write_text("import no_such")
    with pytest.raises(InputError, match=re.escape(message)):
        Study.from_file(write_study(tmp_path, **changes)).run(tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "my_envs.py:Unseeded"}, "ignores its seed"),
        ({"env": "my_envs.py:BadlySaved"}, "does not continue exactly"),
        ({"params": {"kp": {"choices": [1, 2]}}}, "so there are 2 trials"),
        ({"params": {"anneal_steps": 100}}, "the learning rate is 0 from there on"),
        ({"env": "SafetyHopperVelocity-v1", "params": {"sharpen": 8}}, "sharpen changes nothing"),
        ({"params": {"fixed_lambda": 1}}, "searching kp changes nothing"),
    ],
)
def test_check_reports_what_would_surprise(tmp_path, changes, message):
    warnings = Warnings()
    Study.from_file(write_study(tmp_path, **changes)).check(watcher=warnings)
    assert [message in warning for warning in warnings.seen] == [True]


@given(st.lists(st.sampled_from([0, 1, 5, 1000, 1001, 2000]), unique=True), st.integers(1, 1000))
def test_counted_seeds_avoid_listed_ones(confirm, count):
    listed = Seeds(tune=count, confirm=confirm, test=4).listed()
    everything = [seed for seeds in listed.values() for seed in seeds]
    assert len(set(everything)) == len(everything) == count + len(confirm) + 4


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_template_is_valid_with_every_default_uncommented(tmp_path, algorithm):
    text = new_study(file="s.yaml", env=None, algorithm=algorithm)
    explicit = re.sub(r"^  # (\w+:)", r"  \1", text, flags=re.MULTILINE)
    assert explicit != text
    assert plan_of(tmp_path, explicit).space == plan_of(tmp_path, text).space


@pytest.mark.parametrize(
    "path",
    sorted([*ROOT.glob("examples/**/*.yaml"), *ROOT.glob("benchmarks/experiments/**/*.yaml")]),
    ids=lambda path: path.name,
)
def test_every_example_passes_its_checks(path):
    warnings = Warnings()
    assert Study.from_file(path).check(watcher=warnings).trials >= 1
    assert not warnings.seen


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_docs_list_the_parameters_as_declared(algorithm):
    lines = {line for page in ROOT.glob("docs/*.md") for line in page.read_text().splitlines()}
    declared = param_rows(ALGORITHMS[algorithm].params)
    assert not {f"| `{name}` | {' | '.join(rest)} |" for name, *rest in declared} - lines
