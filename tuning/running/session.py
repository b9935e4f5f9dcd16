"""One go at a study: join Ray, make the last checks, claim the record, mirror it, and drive."""

from contextlib import ExitStack
from pathlib import Path

from tightrope.tuning.cluster.joining import joined
from tightrope.tuning.cluster.nodes import is_cluster
from tightrope.tuning.cluster.packing import Parcel
from tightrope.tuning.cluster.project import Project, Shipped
from tightrope.tuning.errors import InputError
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.results.result import Result
from tightrope.tuning.running.driver import drive
from tightrope.tuning.running.resources import Capacity
from tightrope.tuning.storage.claim import claimed, copy_for
from tightrope.tuning.storage.places import NEEDS_STORAGE
from tightrope.tuning.study_file.plan import Plan
from tightrope.tuning.tracking.processes import PATIENCE, mirrored
from tightrope.tuning.tracking.servers import server_for
from tightrope.tuning.watcher import Watcher


def execute(
    plan: Plan,
    folder: StudyFolder,
    watcher: Watcher,
    *,
    address: str | None = None,
    parcel: Parcel | None = None,
    submitted_from: Path | None = None,
) -> Result:
    """A cluster needs the `parcel`. The folder of a submitted study is only a working copy."""
    copy = copy_for(plan, folder)
    # The mirrors outlast the claim, since a folder in use tells them that the study is running.
    with ExitStack() as mirrors, ExitStack() as stack:
        if address:
            stack.enter_context(joined(address))
        if not copy and is_cluster():
            raise InputError(NEEDS_STORAGE)
        capacity = Capacity(plan, remote=parcel is not None)
        watcher.planned(plan, capacity.concurrent_runs)
        record, store = stack.enter_context(claimed(plan, folder, copy, submitted_from))
        if server := server_for(plan.file, folder):
            mirrors.enter_context(mirrored(folder, server, watcher.warn, patience=PATIENCE))
        if not submitted_from:
            mirrors.enter_context(mirrored(folder, None, watcher.warn))
        project = Shipped.of(parcel) if parcel else Project(plan.base_dir)
        drive(plan, record, store, project=project, capacity=capacity, watcher=watcher)
    return Result(folder.path)
