"""Studies as jobs on a Ray cluster."""

import asyncio
import base64
import json
import os
import re
import shlex
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tightrope.tuning.archives import unpack
from tightrope.tuning.cluster.api import connect, jobs_address, talking_to
from tightrope.tuning.cluster.protocol import ARCHIVE, MODULE, ORDER, PARCEL, UNDER_WAY, JobOrder
from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.errors import InputError, TightropeError
from tightrope.tuning.storage.places import slug
from tightrope.tuning.tracking.servers import URI_VARIABLE

if TYPE_CHECKING:
    from tightrope.tuning.study import Study

STUDY_KEY, PLACE_KEY = "tightrope.study", "tightrope.storage"
#: Ray kills a job this long after it was told to stop. Its runs save their state meanwhile.
STOP_WAIT = 60
POLL = 0.3
RAYS_LINES = re.compile(r"^(.* -- Runtime env is setting up|Running entrypoint for job).*\n", re.M)
STATES = {"PENDING": "starting", "SUCCEEDED": "finished"}


@dataclass(frozen=True)
class StudyJob:
    """One submission of a study, as it stood when it was asked for."""

    id: str
    study: str
    #: The study's copy in storage.
    place: str
    #: `starting`, `running`, `finished`, `stopped` or `failed`.
    state: str
    started: float
    ended: float | None
    exit_code: int | None
    #: Ray's word on it.
    message: str

    @property
    def over(self) -> bool:
        return self.state not in ("starting", "running")


class Cluster:
    """`address` is the head's dashboard. A `job` is an id, or a study's name.

    A name stands for the study's running job, or else its latest one that was not refused.
    """

    def __init__(self, address: str | None = None) -> None:
        self.address = jobs_address(address)

    def submit(
        self, study: Study, *, sending: Callable[[list[str]], None] | None = None
    ) -> StudyJob:
        """Start or resume a study. Returns when it has passed the cluster's checks.

        `sending` is told the files that travel.
        """
        place, (_, parcel), name = study.place, study.packed(), study.file.name
        for earlier in self.jobs():
            if earlier.place == place and not earlier.over:
                raise InputError(f"{name} is already running, as the job {earlier.id}")
        if sending:
            sending(parcel.names)
        uri = without_secrets(os.environ.get(URI_VARIABLE, ""))
        settings = study.file.model_dump() | {"base_dir": ".", "storage": place.rpartition("/")[0]}
        forwarded = uri if uri.startswith("http") else None
        order = JobOrder(
            version("tightrope"), settings, str(study.base_dir), parcel.base, forwarded
        )
        with tempfile.TemporaryDirectory(prefix="tightrope-") as scratch, talking_to(self.address):
            Path(scratch, ORDER).write_text(json.dumps(order._asdict()))
            Path(scratch, PARCEL).write_bytes(parcel.archive)
            taken = {own.submission_id for own in self._client.list_jobs()}
            ids = (f"{slug(name)}-{number}" for number in count(1))
            job = self._client.submit_job(
                entrypoint=_entrypoint(),
                submission_id=next(own for own in ids if own not in taken),
                runtime_env={
                    "working_dir": scratch,
                    "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_WAIT)},
                },
                metadata={STUDY_KEY: name, PLACE_KEY: place},
            )
        return self._wait(job, lambda: self._under_way(job))

    def jobs(self) -> list[StudyJob]:
        """Every submitted study that the head knows of, oldest first."""
        with talking_to(self.address):
            listed = [own for own in self._client.list_jobs() if STUDY_KEY in (own.metadata or ())]
        return sorted(
            (_job(own) for own in listed if own.submission_id), key=lambda own: own.started
        )

    def status(self, job: str) -> StudyJob:
        jobs = self.jobs()
        found = [own for own in jobs if own.id == job] or [own for own in jobs if own.study == job]
        if found:
            latest = sorted(found, key=lambda own: (own.over, -own.started))
            accepted = (own for own in latest if own.state != "failed" or self._under_way(own.id))
            return next(accepted, latest[0])
        known = ", ".join(dict.fromkeys(own.study for own in jobs)) or "none"
        raise InputError(
            f"'{job}' is no study file, and the cluster at {self.address} has no job or study of "
            f"that name. Its studies: {known}"
        )

    def logs(self, job: str) -> str:
        return self._log(self.status(job).id)

    def follow(self, job: str, show: Callable[[str], Any]) -> StudyJob:
        """Pass on the job's output, from its start to its end."""
        job = self.status(job).id

        async def tail() -> None:
            async for text in self._client.tail_job_logs(job):
                show(RAYS_LINES.sub("", text))

        with talking_to(self.address):
            asyncio.run(tail())
        return self.status(job)

    def stop(self, job: str) -> StudyJob:
        """Returns when its runs have saved their state, and it has ended."""
        job = self.status(job).id
        with talking_to(self.address):
            self._client.stop_job(job)
        while not (now := self.status(job)).over:
            time.sleep(POLL)
        return now

    def bring(self, place: str, to: Path) -> None:
        """Copy a study from a folder that only the cluster reaches."""
        with talking_to(self.address):
            job = self._client.submit_job(entrypoint=_entrypoint(place))
            self._wait(job, lambda: False)
            log = self._log(job)
            self._client.delete_job(job)
        unpack(base64.b64decode(log.rpartition(ARCHIVE)[2].partition("\n")[0]), to)

    @cached_property
    def _client(self) -> Any:
        return connect(self.address)

    def _log(self, job: str) -> str:
        with talking_to(self.address):
            return RAYS_LINES.sub("", self._client.get_job_logs(job))

    def _under_way(self, job: str) -> bool:
        return UNDER_WAY in self._log(job).splitlines()

    def _wait(self, job: str, ready: Callable[[], bool]) -> StudyJob:
        """Until the job is ready or over. Raises its error if it failed."""
        while True:
            with talking_to(self.address):
                now = _job(self._client.get_job_info(job))
            if now.state == "failed":
                raise failure_of(now, self._log(job))
            if now.over or ready():
                return now
            time.sleep(POLL)


def failure_of(job: StudyJob, log: str) -> TightropeError:
    """Why a job failed, in its own words if it had any."""
    _, marker, said = f"\n{log}".rpartition("\nError: ")
    if marker and job.exit_code in (1, 2):
        return (InputError if job.exit_code == InputError.exit_code else TightropeError)(
            said.strip()
        )
    if job.exit_code == 127 or "No module named 'tightrope'" in log:
        return TightropeError(
            "`python` on the head has no Tightrope. Start Ray with its environment activated"
        )
    if job.exit_code is not None and job.exit_code < 0:
        return TightropeError(
            f"the job was killed by signal {-job.exit_code}. Submit it again to resume"
        )
    return TightropeError(f"the job failed: {(log.strip() or job.message)[-2000:]}")


def _entrypoint(*arguments: str) -> str:
    # With `exec`, no shell stands between Ray's signals and the driver.
    return shlex.join(["exec", "python", "-P", "-m", MODULE, *arguments])


def _job(details: Any) -> StudyJob:
    metadata, status = details.metadata or {}, details.status.value
    return StudyJob(
        id=details.submission_id,
        study=metadata.get(STUDY_KEY, ""),
        place=metadata.get(PLACE_KEY, ""),
        state=STATES.get(status, status.lower()),
        started=details.start_time / 1000,
        ended=details.end_time / 1000 if details.end_time else None,
        exit_code=details.driver_exit_code,
        message=details.message or "",
    )
