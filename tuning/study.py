"""A study: check it, run it, or train one of its configs."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tightrope.tuning.errors import InputError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.study_file.messages import reported_as
from tightrope.tuning.study_file.plan import Plan, make_plan
from tightrope.tuning.study_file.schema import Seeds, StudyFile
from tightrope.tuning.study_file.yaml_io import apply_overrides, read_file

if TYPE_CHECKING:
    from tightrope.tuning.results.result import Result
    from tightrope.tuning.search.progress import Progress

PathLike = str | os.PathLike[str]


class Watcher:
    """Hears how a study goes. By default it only passes on warnings."""

    def planned(self, plan: Plan, concurrent_runs: int) -> None:
        """Every check has passed, and training is about to start."""
        for warning in plan.warnings:
            self.warn(warning)

    def progressed(self, progress: "Progress") -> None:
        """A run has started or reported."""

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)


class Study:
    """The settings of a study file. Paths in them are relative to `folder`."""

    def __init__(self, settings: Mapping[str, Any], *, folder: PathLike = ".") -> None:
        with reported_as("", StudyFile):
            self.file = StudyFile.model_validate(dict(settings))
        self.base_dir = (Path(folder) / self.file.base_dir).resolve()

    @classmethod
    def from_file(cls, path: PathLike, *, overrides: Iterable[str] = ()) -> Self:
        """Read a study file. Each override is `dotted.key=value`, as for `--set`."""
        path = Path(path).expanduser()
        settings = apply_overrides(read_file(path), overrides)
        if settings.get("name") is None:
            settings["name"] = path.stem
        return cls(settings, folder=path.parent)

    def check(self, *, watcher: Watcher | None = None) -> Plan:
        """Make every check that `run` makes before it trains. Starts no Ray."""
        plan = make_plan(self.file, self.base_dir)
        _announce(plan, watcher or Watcher())
        return plan

    def run(self, out: PathLike, *, watcher: Watcher | None = None) -> "Result":
        """Run the study into the folder `out`, or resume or extend the one that is there."""
        return _execute(make_plan(self.file, self.base_dir), StudyFolder(out), watcher or Watcher())

    def train(
        self, out: PathLike, *, seed: int | Iterable[int], watcher: Watcher | None = None
    ) -> "Result":
        """Train one fixed config on a seed, or on several."""
        given = list(seed) if isinstance(seed, Iterable) else [seed]
        try:
            seeds = Seeds(tune=given, confirm=0, test=0).listed()["tune"]
        except ValueError:
            raise InputError(
                f"--seed: give different whole numbers from 0 to 2³² − 1, not {given}"
            ) from None
        plan = make_plan(self.file, self.base_dir, train_seeds=seeds)
        return _execute(plan, StudyFolder(out), watcher or Watcher())


def _announce(plan: Plan, watcher: Watcher) -> int:
    from tightrope.tuning.running.resources import concurrent_runs

    slots = concurrent_runs(plan)
    watcher.planned(plan, slots)
    return slots


def _execute(plan: Plan, folder: StudyFolder, watcher: Watcher) -> "Result":
    identity = {"phase": plan.phase, "conditions": plan.conditions(), "method": plan.method()}
    folder.check_usable(identity)
    slots = _announce(plan, watcher)

    # These take seconds to import, which bad input should not have to wait for.
    from tightrope.tuning.results.result import Result
    from tightrope.tuning.running.baselines import baseline_returns
    from tightrope.tuning.running.driver import drive
    from tightrope.tuning.tracking.processes import mirrored

    details = {
        "name": plan.file.name,
        "study": plan.file.model_dump(),
        "trials": plan.trials,
        "base_dir": {
            "absolute": str(plan.base_dir),
            "relative": os.path.relpath(plan.base_dir, folder.path),
        },
        "code": plan.code,
        "follows_seed": plan.env.follows_seed,
        "baselines": baseline_returns(plan),
    }
    with folder.claimed(identity, details), mirrored(folder) as mirror:
        drive(plan, folder, slots, watcher.progressed)
    if not mirror.complete:
        watcher.warn(f"MLflow is behind; `tightrope ui` catches it up. See {folder.mlflow_log}")
    return Result(folder.path)
