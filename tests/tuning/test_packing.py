"""The files that travel to a cluster."""

import sys

import pytest

from studies import write_study
from tightrope.tuning import InputError, Study
from tightrope.tuning.cluster import packing

READER = """
from pathlib import Path
from my_envs import Saved

Path(__file__).with_name("beside.txt").read_text()

def make_env(model=None):
    Path(".env").read_text()
    return Saved(cost_scale=float(Path("../data/scale.txt").read_text()))
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_the_code_travels_with_what_it_reads_and_what_the_study_names(tmp_path):
    settings = {"env_config": {"model": "robot.xml"}, "files": ["meshes", ".env"]}
    file = write_study(tmp_path / "project/studies", env="../code/task.py:make_env", **settings)
    write(
        tmp_path / "project", {"code/task.py": READER, "code/beside.txt": "", "data/scale.txt": "2"}
    )
    own = dict.fromkeys(
        (".env", "robot.xml", "meshes/deep/arm.stl", "meshes/.key", "notes.txt"), ""
    )
    write(file.parent, own)
    plan, parcel = Study.from_file(file).packed()
    assert parcel.names == [
        "../code/beside.txt",
        "../code/task.py",
        "../data/scale.txt",
        ".env",
        "meshes/deep/arm.stl",
        "my_envs.py",
        "robot.xml",
    ]
    there = Study(plan.file.model_dump(), folder=parcel.unpack(tmp_path / "node"))
    assert there.plan().identity() == plan.identity()
    assert ".env" not in Study.from_file(file, overrides=["files=[]"]).packed()[1].names


def test_a_package_from_a_checkout_elsewhere_travels_too(tmp_path, monkeypatch):
    file = write_study(tmp_path / "project", env="my_robots.toys:Saved")
    toys = file.with_name("my_envs.py").read_text()
    write(tmp_path / "checkout", {"my_robots/__init__.py": "", "my_robots/toys.py": toys})
    monkeypatch.syspath_prepend(tmp_path / "checkout")
    plan, parcel = Study.from_file(file).packed()
    assert parcel.names == ["my_robots/__init__.py", "my_robots/toys.py"]
    there = Study(plan.file.model_dump(), folder=parcel.unpack(tmp_path / "node"))
    assert there.plan().code == plan.code
    assert sys.modules["my_robots.toys"].__file__.startswith(str(tmp_path / "node"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "{folder}/my_envs.py:Saved"}, "env: .* is a path of this machine"),
        ({"files": "*.csv"}, r"files: nothing in .* matches '\*\.csv'"),
        ({"files": "{folder}/my_envs.py"}, "files: give .* relative to the study file"),
        ({"files": "big"}, "the limit is 100,000,000. The largest is .*big"),
        ({"files": "*"}, "more than 2 files match"),
    ],
)
def test_what_cannot_travel_is_refused(tmp_path, monkeypatch, changes, message):
    monkeypatch.setattr(packing, "MAX_FILES", 2)
    with (tmp_path / "big").open("wb") as big:
        big.truncate(10**9)
    file = write_study(
        tmp_path, **{key: own.format(folder=tmp_path) for key, own in changes.items()}
    )
    study = Study.from_file(file)
    with pytest.raises(InputError, match=message):
        (study.check if "files" in changes else study.packed)()
