"""A study's copy in storage, on made-up scores and in a folder. tests/cluster has it on S3."""

import shutil
from contextlib import suppress
from itertools import count

import optuna
import pytest

from made_up import GRID, made_up
from soundness import numbers, require_whole
from tightrope.algorithms.stores import StoreError, open_store
from tightrope.algorithms.stores.folder import FolderStore
from tightrope.tuning import InputError, Result, Study, TightropeError, fetch
from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.record.contents import Contents
from tightrope.tuning.record.record import Record
from tightrope.tuning.storage import lease
from tightrope.tuning.storage.copy import StoredCopy, policy_key
from tightrope.tuning.storage.places import slug

SETTINGS = {
    "params": {"kp": {"low": 0.5, "high": 5}},
    "trials": 6,
    "seeds": {"tune": 2, "confirm": 1, "test": 1},
    "search": {"sampler": "random", "finalists": 1},
}


def outcome(phase, params, seed):
    return None if params["kp"] > 4.4 else (params["kp"] + seed % 7, 5 * params["kp"], 0)


@pytest.fixture
def run(tmp_path):
    def run(out, **changes):
        settings = SETTINGS | {"storage": str(tmp_path / "kept")} | changes
        return made_up(tmp_path / out, outcome, **settings)

    return run


@pytest.fixture
def place(tmp_path):
    return str(tmp_path / "kept/study")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    result = made_up(tmp_path_factory.mktemp("whole"), outcome, **SETTINGS)
    assert {trial.state for trial in result.trials} == {"complete", "pruned", "failed"}
    return result


def optunas_view(result):
    storage = f"sqlite:///{result.record.folder.trials_db}"
    trials = optuna.load_study(study_name=None, storage=storage).trials
    names = ("state", "params", "values", "intermediate_values", "user_attrs", "constraints")
    return [[getattr(trial, name) for name in names] for trial in trials]


@pytest.mark.long
def test_a_study_that_loses_its_head_after_every_few_scores_ends_the_same(
    run, undisturbed, place, tmp_path
):
    for head in count():
        result = run(f"head-{head}", stop_after=3)
        fetched = fetch(place, tmp_path / "fetched")
        assert (fetched.standings, optunas_view(fetched)) == (
            result.standings,
            optunas_view(result),
        )
        if result.standings.finished(6):
            break
    assert head > 3
    assert (fetched.rows(), optunas_view(fetched)) == (
        undisturbed.rows(),
        optunas_view(undisturbed),
    )
    assert fetched.summary()["policy"] == undisturbed.summary()["policy"]

    rows = fetched.table().query("state == 'complete' and phase != 'test'")
    exportable = {f"trial-{row.trial}/seed-{row.seed}" for row in rows.itertuples()}
    policies = fetch(place, tmp_path / "afresh").record.folder.policies
    assert {own.relative_to(policies).as_posix() for own in policies.glob("*/*")} == exportable
    assert len(open_store(place).keys("policies")) == len(exportable)


@pytest.mark.parametrize("written", [False, True])
def test_a_driver_may_die_at_any_write_to_storage(run, undisturbed, monkeypatch, written):
    create, calls = FolderStore.create, count(1)

    def failing(store, key, content):
        # A resume writes one entry before it goes on.
        dies = key.startswith("journal") and next(calls) % 6 == 0
        done = create(store, key, content) if written or not dies else False
        if dies:
            raise StoreError("the line is dead")
        return done

    monkeypatch.setattr(FolderStore, "create", failing)
    result, deaths = None, -1
    while result is None:
        deaths += 1
        with suppress(TightropeError):
            result = run("out")
    assert deaths > 5
    assert result.rows() == undisturbed.rows()


def test_a_study_moves_from_a_laptop_to_storage_and_back(run, undisturbed, place, tmp_path):
    run("laptop", storage=None, stop_after=12)
    open_store(str(tmp_path / "laptop")).put("saved-runs/some.pickle", b"state")
    run("laptop", stop_after=0)
    assert open_store(place).get("saved-runs/some.pickle") == b"state"
    run("head", stop_after=4)
    result = run("laptop")
    assert result.rows() == fetch(place, tmp_path / "fetched").rows() == undisturbed.rows()
    for folder in ("laptop", "fetched"):
        policy = result.summary()["policy"]["seed"]
        assert Result(tmp_path / folder).record.folder.policy(result.best.trial, policy).is_dir()


def test_copies_that_went_separate_ways_are_both_left_as_they_are(run, place, tmp_path):
    run("laptop", stop_after=2)
    ours = run("laptop", storage=None, stop_after=2, search={"sampler": "random", "seed": 5})
    assert fetch(place, tmp_path / "laptop").rows() == ours.rows()
    theirs = run("head", stop_after=2)
    for attempt in (lambda: fetch(place, tmp_path / "laptop"), lambda: run("laptop")):
        with pytest.raises(InputError, match="different runs of one"):
            attempt()
    assert Result(tmp_path / "laptop").rows() == ours.rows()
    assert fetch(place, tmp_path / "fetched").rows() == theirs.rows()


def test_a_fetch_that_was_cut_short_leaves_no_score_to_the_wrong_trial(
    run, place, tmp_path, monkeypatch
):
    run("head", stop_after=5)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(Record, "_put_trial", lambda *_, **__: 1 / 0)
        fetch(place, tmp_path / "cut")
    shutil.copytree(tmp_path / "cut", tmp_path / "again")
    assert fetch(place, tmp_path / "again").rows() == Result(tmp_path / "head").rows()
    other = {"storage": None, "search": {"sampler": "random", "seed": 5}}
    assert run("cut", **other).rows() == run("new", **other).rows()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cost_limit": 9}, "kept/study holds a different study: cost_limit was 25.0"),
        ({"search": SETTINGS["search"] | {"seed": 1}}, "search.seed was 0 and is now 1"),
        ({"search": {"finalists": 1}}, 'search.sampler was "random"'),
    ],
)
def test_another_study_under_the_same_name_is_refused(run, tmp_path, changes, message):
    run("out", stop_after=1)
    with pytest.raises(InputError, match=message):
        run("other", **changes)
    assert not (tmp_path / "other").exists()
    assert run("other", name="another", stop_after=1, **changes).rows()


def test_a_fetch_replaces_no_other_study_and_names_what_is_wrong(run, place, tmp_path):
    run("out", stop_after=3)
    other = run("other", storage=None, stop_after=1)
    with pytest.raises(InputError, match="hold different studies"):
        fetch(place, tmp_path / "other")
    assert Result(tmp_path / "other").rows() == other.rows()
    with pytest.raises(InputError, match="holds no stored study"):
        fetch(str(tmp_path), tmp_path / "none")
    open_store(place).delete("journal/000000002.json.gz")
    with pytest.raises(TightropeError, match=r"000000002\.json\.gz is missing or damaged"):
        fetch(place, tmp_path / "none")


def test_a_second_driver_is_refused_while_the_first_lives(run, place, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_EVERY", 0.05)
    with (
        lease.leased(open_store(place), "elsewhere"),
        pytest.raises(InputError, match=r"in use.*elsewhere"),
    ):
        run("out")
    open_store(place).put(lease.LEASE, b'{"holder": "a dead one"}')
    monkeypatch.setattr(lease, "SILENCE", 0.3)
    require_whole(run("out", params={"kp": {"low": 1, "high": 2}}), 6, {})


def test_a_driver_that_was_taken_for_dead_can_add_nothing(run, place, tmp_path):
    run("first", stop_after=1)
    (stale := StoredCopy(open_store(place))).read()
    second = run("second", stop_after=0)
    with pytest.raises(TightropeError, match="another run has taken over"):
        stale.append(Contents(choices={6: 0}))
    assert numbers(fetch(place, tmp_path / "fetched")) == numbers(second)


def test_no_name_leads_out_of_storage_or_onto_another_study():
    names = ["..", ".", "a/b", "a-b", "a b", "λ", "μ", "-a", "a", "x" * 200, "x" * 199]
    slugs = list(map(slug, names))
    assert len(set(slugs)) == len(names)
    assert all(own.replace("-", "").isalnum() and own[0] != "-" for own in slugs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"storage": "s3://key:hunter22@bucket/x"}, "storage: takes no login"),
        ({"storage": "s3://bucket/x?secret_key=hunter22"}, "storage: takes no login"),
        ({"storage": "gs://bucket"}, "storage: takes s3://bucket/prefix or a path"),
        ({"mlflow": "https://me:hunter22@host"}, "mlflow.uri: takes no login"),
        ({"mlflow": "host:5000"}, "mlflow.uri: takes a server's address"),
        ({"mlflow": {"url": "http://host"}}, "Did you mean 'uri'"),
    ],
)
def test_an_address_that_is_wrong_or_holds_a_password_is_refused_unshown(changes, message):
    with pytest.raises(InputError, match=message) as raised:
        Study(GRID | changes)
    assert "hunter22" not in str(raised.value)


@pytest.mark.parametrize("storage", ["s3:/bucket/studies", "$HOME/studies", "~studies"])
def test_a_mistyped_storage_does_not_become_a_folder(storage):
    with pytest.raises(InputError, match="storage: give s3://bucket/prefix or a path"):
        _ = Study(GRID | {"storage": storage}).place
    assert Study(GRID | {"storage": f"./{storage}"}).place.startswith("/")


@pytest.mark.parametrize(
    "uri",
    [
        "x://me:hunter22@host/db",
        "x://me:hun/t?er@22@host/db",
        "x://host/db?user=me&password=hunter22",
    ],
)
def test_a_login_is_left_out_of_a_message(uri):
    assert without_secrets(f"no answer from {uri} today") == "no answer from x://host/db today"


def test_of_two_drivers_that_start_together_only_one_sets_the_manifest(run, place):
    manifest = run("out", storage=None, stop_after=0).record.manifest
    first, second, other = (StoredCopy(open_store(place)) for _ in range(3))
    first.take_over(manifest, Contents())
    with pytest.raises(TightropeError, match="taken over"):
        second.take_over(manifest | {"trials": 99}, Contents())
    with pytest.raises(InputError, match="in use"):
        other.take_over(manifest | {"id": "another"}, Contents())
    assert first.manifest() == manifest


def test_a_policy_stays_with_its_score_and_a_missing_one_is_named(run, place, tmp_path):
    result, store = run("out"), open_store(place)
    (row, *_), kept = result.record.last_scores("tune", result.best.trial), store.keys("policies")
    # What a driver that has been replaced would write for the same run.
    store.put(policy_key(row._replace(stored_at=row.stored_at + 1)), b"stale")
    policy = store.get(policy_key(row))
    store.delete(policy_key(row))
    with pytest.warns(UserWarning, match="is missing, so it cannot be exported"):
        fetch(place, tmp_path / "fetched")
    store.put(policy_key(row), policy)
    assert fetch(place, tmp_path / "fetched").record.folder.policy(row.trial, row.seed).is_dir()
    run("out")
    assert store.keys("policies") == kept
