"""A study folder that has lost a part is refused, and what is left of it stays as it is."""

import shutil

import pytest

from made_up import made_up
from tightrope.tuning import Result, TightropeError


def outcome(phase, params, seed):
    return params["kp"], 1, 0


def files_in(folder):
    return {own: own.read_bytes() for own in folder.rglob("*") if own.is_file()}


@pytest.mark.parametrize("part", ["optuna.db", "scores.db"])
def test_a_missing_database_is_named(tmp_path, part):
    made_up(tmp_path, outcome)
    (tmp_path / part).unlink()
    before = files_in(tmp_path)
    for attempt in (lambda: Result(tmp_path), lambda: made_up(tmp_path, outcome)):
        with pytest.raises(TightropeError, match=f"{part} is missing"):
            attempt()
    assert files_in(tmp_path) == before


def test_damaged_scores_are_named(tmp_path):
    made_up(tmp_path, outcome)
    (tmp_path / "scores.db").write_text("not a database" * 100)
    with pytest.raises(TightropeError, match=r"scores\.db is damaged"):
        Result(tmp_path)


def test_an_export_that_fails_leaves_the_last_one_whole(tmp_path):
    result = made_up(tmp_path / "out", outcome)
    other = next(trial.number for trial in result.trials if trial.number != result.best.trial)
    shutil.rmtree(result.record.folder.policies / f"trial-{other}")
    result.export(tmp_path / "best")
    before = files_in(tmp_path / "best")
    with pytest.raises(TightropeError, match=f"trial {other} cannot be exported"):
        result.export(tmp_path / "best", trial=other)
    assert files_in(tmp_path / "best") == before
