"""What each format stored must open, whole, in every later version.

An archive holds the folders of small studies, each with its study file, its export, and the rows
and actions that its version gave. From format 3 on, it holds their copies in storage too.
Their MLflow databases and pictures are left out. Never rewrite one: add another for a new format.
"""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from made_up import made_up
from tightrope.algorithms import load_flow, load_policy
from tightrope.tuning import Result, Study, fetch
from tightrope.tuning.study_file.yaml_io import read_file

ARCHIVES = sorted((Path(__file__).parents[1] / "data" / "formats").glob("*.zip"))


def studies_in(archives):
    held = [
        pytest.param(archive, study.name, id=f"{archive.stem}-{study.name}")
        for archive in archives
        for study in zipfile.Path(archive).iterdir()
    ]
    return pytest.mark.parametrize(("archive", "name"), held)


@studies_in(ARCHIVES)
def test_a_stored_study_and_its_export_open_unchanged(archive, name, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    folder = tmp_path / name
    expected = json.loads((folder / "expected.json").read_text())
    result = Result(folder / "out")
    for row, stored in zip(result.rows(), expected["rows"], strict=True):
        assert row.items() >= stored.items()
    summary = result.export(tmp_path / "again")
    stored = json.loads((folder / "best/summary.json").read_text())
    for key in ("trial", "params", "verdict", "phase"):
        assert summary[key] == stored[key]
    assert (
        Study.from_file(folder / "best/best.yaml").check().space.fixed.items()
        >= stored["params"].items()
    )

    inputs = np.array(expected["inputs"])
    if name == "flow":
        actions = load_flow(folder / "best").actions(
            np.float32(inputs.T), np.empty((len(inputs), 0))
        )
    else:
        actions = load_policy(folder / "best").act(inputs)
    np.testing.assert_allclose(actions, expected["actions"], atol=1e-5)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_stored_study_can_be_extended(archive, tmp_path, ray_running):
    shutil.unpack_archive(archive, tmp_path)
    before = Result(tmp_path / "flowpg/out").rows()
    study = Study.from_file(tmp_path / "flowpg/study.yaml", overrides=["trials=3"])
    result = study.run(tmp_path / "flowpg/out")
    after = result.rows()
    assert all(row in after for row in before)
    assert result.best.phase == [name for name, own in study.file.seeds if own][-1]
    assert {row["trial"] for row in after if row["state"] == "complete"} >= {0, 1, 2}


@studies_in(ARCHIVES[2:])
def test_a_copy_in_storage_is_fetched_whole(archive, name, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    stored = Result(tmp_path / name / "out")
    fetched = fetch(Study.from_file(tmp_path / name / "study.yaml").place, tmp_path / "fetched")
    assert (fetched.rows(), fetched.summary()) == (stored.rows(), stored.summary())
    run = stored.best.trial, stored.summary()["policy"]["seed"]
    ours, theirs = (own.record.folder.policy(*run).iterdir() for own in (fetched, stored))
    assert {f.name: f.read_bytes() for f in ours} == {f.name: f.read_bytes() for f in theirs}


def test_the_seeds_that_format_1_set_aside_are_trained_when_it_is_run_again(tmp_path):
    shutil.unpack_archive(ARCHIVES[0], tmp_path)
    out, seeds = tmp_path / "ppo/out", {"tune": [0, 1], "confirm": [1000], "test": [2000]}
    manifest = json.loads((out / "study.json").read_text())
    manifest["conditions"]["seeds"] = manifest["study"]["seeds"] = seeds
    (out / "study.json").write_text(json.dumps(manifest))
    before = Result(out)
    assert (before.best.phase, before.summary()["finished"]) == ("tune", True)
    settings = read_file(tmp_path / "ppo/study.yaml") | {"seeds": seeds, "search": {}}
    after = made_up(out, lambda *_: (1, 1, 0), **settings)
    assert after.rows()[: len(before.rows())] == before.rows()
    assert (after.best.phase, after.record.manifest["format"]) == ("test", 4)
