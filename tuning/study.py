"""A study: check it, run it, or train one of its configs."""

import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tightrope.envs.constraints.files import portable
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

    def plan(self, *, train_seeds: list[int] | None = None) -> Plan:
        """What would be run. Raises if it cannot be."""
        return make_plan(self.file, self.base_dir, train_seeds)

    def check(self, *, watcher: Watcher | None = None) -> Plan:
        """Make every check that `run` makes before it trains. Starts no Ray."""
        plan = self.plan()
        _announce(plan, watcher or Watcher())
        return plan

    def run(self, out: PathLike, *, watcher: Watcher | None = None) -> "Result":
        """Run the study into the folder `out`, or resume or extend the one that is there."""
        return _execute(self.plan(), StudyFolder(out), watcher or Watcher())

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
        return _execute(self.plan(train_seeds=seeds), StudyFolder(out), watcher or Watcher())


def claimed(plan: Plan, folder: StudyFolder) -> AbstractContextManager[None]:
    """Hold the folder for this plan, and write the plan into its manifest."""
    from tightrope.tuning.running.baselines import baseline_returns

    details = {
        "name": plan.file.name,
        "study": plan.file.model_dump(),
        "trials": plan.trials,
        "base_dir": {
            "absolute": str(plan.base_dir),
            "relative": os.path.relpath(plan.base_dir, folder.path),
        },
        "code": plan.code,
        "action_constraint": plan.env.constraint and portable(plan.env.constraint),
        "follows_seed": plan.env.follows_seed,
        "baselines": baseline_returns(plan),
    }
    return folder.claimed(plan.identity(), details)


def _announce(plan: Plan, watcher: Watcher) -> int:
    from tightrope.tuning.running.resources import concurrent_runs

    slots = concurrent_runs(plan)
    watcher.planned(plan, slots)
    return slots


def _execute(plan: Plan, folder: StudyFolder, watcher: Watcher) -> "Result":
    folder.check_usable(plan.identity())
    slots = _announce(plan, watcher)

    # These take seconds to import, which bad input should not have to wait for.
    from tightrope.tuning.results.result import Result
    from tightrope.tuning.running.driver import drive
    from tightrope.tuning.tracking.processes import behind, mirrored

    with claimed(plan, folder), mirrored(folder) as mirror:
        drive(plan, folder, slots, watcher.progressed)
    if not mirror.complete:
        watcher.warn(behind(folder))
    return Result(folder.path)
