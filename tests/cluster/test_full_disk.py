"""A small file system of the test's own, which is filled while a study writes to it."""

import subprocess
from contextlib import suppress

import pytest

from made_up import made_up
from servers import BASE, until
from soundness import numbers, require_whole
from studies import TIGHTROPE, only_tune, rows_of, write_study
from tightrope.tuning import Result, TightropeError


@pytest.fixture
def disk(folder):
    (path := folder / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", path], check=True)
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


def fill(disk, leaving=0):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while file.write(bytes(1 << 16)):
            pass
    with (disk / "filler").open("ab") as file:
        file.truncate(file.tell() - leaving)


def test_a_study_stops_with_the_cause_and_its_results_can_be_read(disk, folder):
    study = write_study(folder, checkpoints=[400, 2000, 20_000], seeds=only_tune(1))
    out, command = disk / "out", ["run", study, "--out", disk / "out"]
    with subprocess.Popen(
        [TIGHTROPE, *command], env=BASE, stderr=subprocess.PIPE, text=True
    ) as run:
        until(lambda: (out / "scores.db").exists() and Result(out).rows(), "a score")
        fill(disk)
        said = run.communicate(timeout=120)[1]
    assert run.returncode == 1
    assert "Traceback" not in said
    assert "No space left" in said or "disk is full" in said
    assert rows_of(out)


@pytest.mark.parametrize("scores", [0, 5, 6, 29, 30])
@pytest.mark.parametrize("room", [0, 20_000])
def test_whichever_write_finds_no_room_the_record_stays_readable(disk, folder, scores, room):
    def outcome(phase, params, seed):
        if next(countdown, None) == 0:
            fill(disk, room)
        return params["kp"], 1, 0

    settings = {"seeds": {"tune": 3, "confirm": 2, "test": 2}}
    countdown = iter(range(scores, -1, -1))
    with pytest.raises(TightropeError, match=r"cannot write to .*(No space left|disk is full)"):
        made_up(disk / "out", outcome, **settings)
    stored = numbers(Result(disk / "out"))
    assert len(stored) >= scores
    (disk / "filler").unlink()
    require_whole(made_up(disk / "out", outcome, **settings), 5, stored)
