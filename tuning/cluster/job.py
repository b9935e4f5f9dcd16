"""What runs on the head: a submitted study, or, given a place in storage, the sending of it."""

import base64
import json
import os
import signal
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from tightrope.algorithms.stores import open_store
from tightrope.tuning.archives import pack
from tightrope.tuning.cli.exits import run_command
from tightrope.tuning.cli.live import LiveWatcher
from tightrope.tuning.cli.summaries import show_outcome
from tightrope.tuning.cluster.packing import Parcel
from tightrope.tuning.cluster.protocol import ARCHIVE, ORDER, PARCEL, UNDER_WAY, JobOrder
from tightrope.tuning.errors import InputError, causes
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.record.manifest import MANIFEST
from tightrope.tuning.storage.copy import JOURNAL, POLICIES
from tightrope.tuning.study import Study
from tightrope.tuning.study_file.plan import Plan
from tightrope.tuning.tracking.servers import URI_VARIABLE

if TYPE_CHECKING:
    from tightrope.tuning.search.progress import Progress


class JobWatcher(LiveWatcher):
    _under_way = False

    def progressed(self, progress: Progress) -> None:
        if not self._under_way:
            self._under_way = True
            print(UNDER_WAY)
        super().progressed(progress)


def run() -> None:
    """The folder is a new one each time, filled from storage, so no job finds a stale one."""
    from tightrope.tuning.running.session import execute

    sent = json.loads(Path(ORDER).read_bytes())
    if sent["version"] != version("tightrope"):
        raise InputError(
            f"the cluster has Tightrope {version('tightrope')}, and the study was sent by "
            f"{sent['version']}. Install the same on both"
        )
    order = JobOrder(**sent)
    if order.tracking_uri:
        os.environ.setdefault(URI_VARIABLE, order.tracking_uri)
    parcel = Parcel(Path(PARCEL).read_bytes(), order.base, [])
    with tempfile.TemporaryDirectory(prefix="tightrope-") as scratch, JobWatcher() as watcher:
        # A second node on the head's machine would delete the job's own folder, and fetch it anew.
        os.chdir(scratch)
        plan = _plan(Study(order.settings, folder=parcel.unpack(Path(scratch, "project"))))
        folder, home = StudyFolder(Path(scratch, "study")), Path(order.home)
        show_outcome(
            execute(plan, folder, watcher, address="auto", parcel=parcel, submitted_from=home)
        )


def send(place: str) -> None:
    """A job's log is the one way back through the jobs API."""
    store = open_store(place)
    keys = [*store.keys(JOURNAL), *store.keys(POLICIES), MANIFEST]
    files = {key: content for key in keys if (content := store.get(key)) is not None}
    print(ARCHIVE + base64.b64encode(pack(files)).decode())


def _plan(study: Study) -> Plan:
    try:
        return study.plan()
    except InputError as error:
        imports = any(isinstance(cause, ImportError) for cause in causes(error))
        advice = "install the package on every node, or " if imports else ""
        raise InputError(
            f"on the cluster, {error}\nIf something is missing there, {advice}list it under `files`"
        ) from None


if __name__ == "__main__":
    # Ray starts a job with this signal blocked.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    run_command(lambda: send(*sys.argv[1:]) if sys.argv[1:] else run())
