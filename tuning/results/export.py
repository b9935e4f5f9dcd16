"""Writes a config, its summary and its policy."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tightrope.algorithms.folders import write_atomically
from tightrope.envs import TASKS
from tightrope.tuning.errors import InputError, TightropeError
from tightrope.tuning.record.record import Record
from tightrope.tuning.study_file.yaml_io import to_yaml
from tightrope.tuning.tracking.model import make_model
from tightrope.tuning.tracking.processes import publish

CONFIG, SUMMARY, POLICY = "best.yaml", "summary.json", "policy"
#: The keys that one config does not take over as they are.
OF_THE_STUDY = {
    *("preset", "trials", "search", "params", "test_defaults", "flow"),
    *("base_dir", "code", "storage", "mlflow"),
}


def export(record: Record, summary: dict[str, Any], folder: Path) -> None:
    """Fill `folder`, and log the policy. Only an earlier export of the same study is replaced."""
    _check_free(folder, record.manifest["id"])
    number, seed = summary["trial"], summary["policy"]["seed"]
    which = "the winner" if number == summary["winner"] else "picked by hand out"
    config = (
        f"# Trial {number}, {which} of its study. To repeat a run:\n"
        f"#   tightrope train best.yaml --seed {seed} --out DIR\n"
        f"{to_yaml(_config(record, summary['params'], folder))}"
    )
    text, plays = (json.dumps(summary, indent=2) + "\n").encode(), summary["policy"]["episodes"] > 0
    if not (policy := record.folder.policy(number, seed)).is_dir():
        raise TightropeError(f"{policy} is missing, so trial {number} cannot be exported")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A write that fails must not leave one trial's numbers beside another's policy.
        with TemporaryDirectory(dir=folder, prefix=".export-") as scratch:
            staged = Path(scratch)
            write_atomically(staged / SUMMARY, text)
            write_atomically(staged / CONFIG, config.encode())
            shutil.copytree(policy, staged / POLICY)
            if plays:
                make_model(staged / POLICY)
            for file in [staged / SUMMARY, staged / CONFIG, *(staged / POLICY).rglob("*")]:
                if file.is_file():
                    target = folder / file.relative_to(staged)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    file.replace(target)
    except OSError as error:
        raise InputError(f"--out: cannot export to {folder}: {error}") from None
    if plays:
        publish(record, record.folder.mlflow_exports / f"trial-{number}-seed-{seed}.json", text)


def _check_free(folder: Path, study_id: str) -> None:
    taken = [name for name in (CONFIG, SUMMARY, POLICY) if (folder / name).exists()]
    summary = folder / SUMMARY
    if taken and not (summary.is_file() and study_id.encode() in summary.read_bytes()):
        raise InputError(
            f"--out: {folder / taken[0]} exists and is not from this study. Give another folder"
        )


def _config(record: Record, params: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A study file with every parameter fixed, so that later defaults cannot change it."""
    file, manifest = record.file, record.manifest
    config = file.model_dump(exclude=OF_THE_STUDY)
    config["seeds"] = file.seeds.listed()
    config["params"] = params
    if file.env not in TASKS or manifest["code"] or file.files:
        # The study folder may have moved away from the project, or together with it.
        project = Path(manifest["base_dir"]["absolute"])
        if not project.is_dir():
            project = record.folder.path / manifest["base_dir"]["relative"]
        config |= {"base_dir": os.path.relpath(project, folder), "code": manifest["code"]}
    return config
