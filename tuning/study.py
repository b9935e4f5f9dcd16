"""A study: check it, run it here or on a cluster, or train one of its configs."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tightrope.envs.paths import PathLike, user_path
from tightrope.tuning.cluster.packing import Parcel, noting_reads, parcel_for
from tightrope.tuning.errors import InputError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.storage.places import NEEDS_STORAGE, place_of
from tightrope.tuning.study_file.messages import reported_as
from tightrope.tuning.study_file.plan import Plan, make_plan
from tightrope.tuning.study_file.presets import with_preset
from tightrope.tuning.study_file.schema import Seeds, StudyFile
from tightrope.tuning.study_file.yaml_io import apply_overrides, read_file
from tightrope.tuning.watcher import Watcher

if TYPE_CHECKING:
    from tightrope.tuning.results.result import Result


class Study:
    """The settings of a study file. Paths in them are relative to `folder`."""

    def __init__(self, settings: Mapping[str, Any], *, folder: PathLike = ".") -> None:
        with reported_as("", StudyFile):
            self.file = StudyFile.model_validate(with_preset(settings))
        self.base_dir = (Path(folder) / self.file.base_dir).resolve()

    @classmethod
    def from_file(cls, path: PathLike, *, overrides: Iterable[str] = ()) -> Self:
        """Read a study file. Each override is `dotted.key=value`, as for `--set`."""
        path = user_path(path)
        settings = apply_overrides(read_file(path), overrides)
        if settings.get("name") is None:
            settings["name"] = path.stem
        return cls(settings, folder=path.parent)

    def plan(self, *, train_seeds: list[int] | None = None) -> Plan:
        """What would be run. Raises if it cannot be."""
        return make_plan(self.file, self.base_dir, train_seeds)

    def packed(self, *, train_seeds: list[int] | None = None) -> tuple[Plan, Parcel]:
        """The plan, and the files that a cluster needs for it."""
        with noting_reads() as opened:
            plan = self.plan(train_seeds=train_seeds)
        return plan, parcel_for(plan, opened)

    @property
    def place(self) -> str:
        """Where in `storage` the study is kept. Raises if it has none."""
        if place := place_of(self.file, self.base_dir):
            return place
        raise InputError(NEEDS_STORAGE)

    def check(self, *, watcher: Watcher | None = None) -> Plan:
        """Make the checks that need no Ray, storage or server."""
        plan = self.packed()[0] if self.file.files else self.plan()
        watcher, runs = watcher or Watcher(), 0
        from tightrope.tuning.running.resources import Capacity

        try:
            runs = Capacity(plan).concurrent_runs
        except InputError as error:
            if not self.file.storage:
                raise
            watcher.warn(f"this study can run only on a cluster. Here, {error}")
        watcher.planned(plan, runs)
        return plan

    def run(
        self, out: PathLike, *, address: str | None = None, watcher: Watcher | None = None
    ) -> Result:
        """Run the study into the folder `out`, or resume or extend the one that is there.

        `address` is that of a Ray cluster which this machine is a node of.
        """
        return self._execute(out, None, address, watcher)

    def train(
        self,
        out: PathLike,
        *,
        seed: int | Iterable[int],
        address: str | None = None,
        watcher: Watcher | None = None,
    ) -> Result:
        """Train one fixed config on a seed, or on several."""
        given = list(seed) if isinstance(seed, Iterable) else [seed]
        try:
            seeds = Seeds(tune=given, confirm=0, test=0).listed()["tune"]
        except ValueError:
            raise InputError(
                f"--seed: give different whole numbers from 0 to 2³² − 1, not {given}"
            ) from None
        return self._execute(out, seeds, address, watcher)

    def _execute(
        self, out: PathLike, seeds: list[int] | None, address: str | None, watcher: Watcher | None
    ) -> Result:
        if address or _on_a_cluster():
            plan, parcel = self.packed(train_seeds=seeds)
        else:
            plan, parcel = self.plan(train_seeds=seeds), None
        folder = StudyFolder(out)
        folder.check_usable(plan.identity())
        # This takes seconds to import, which bad input should not have to wait for.
        from tightrope.tuning.running.session import execute

        return execute(plan, folder, watcher or Watcher(), address=address, parcel=parcel)


def _on_a_cluster() -> bool:
    if "ray" not in sys.modules:
        return False
    from tightrope.tuning.cluster.nodes import is_cluster

    return is_cluster()
