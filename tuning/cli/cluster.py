"""The commands for a study as a job on a Ray cluster."""

import os
import re
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tightrope.tuning.cli.exits import INTERRUPTED
from tightrope.tuning.cli.options import Out, Overrides, StudyPath

if TYPE_CHECKING:
    from tightrope.tuning.cluster.jobs import Cluster, StudyJob

commands = typer.Typer()

Address = Annotated[
    str | None,
    typer.Option(metavar="URL", help="The head's dashboard. By default http://127.0.0.1:8265."),
]
Follow = Annotated[bool, typer.Option("--follow", "-f", help="Show its output until it ends.")]
NAMED = typer.Argument(metavar="STUDY", help="A study file, a study's name, or a job's id.")
Named = Annotated[str, NAMED]
FILES_SHOWN = 12


@commands.command()
def submit(
    study: StudyPath, address: Address = None, overrides: Overrides = None, follow: Follow = False
) -> None:
    """Start a study on a cluster, where it runs without you. The same command resumes it."""
    from tightrope.tuning.cluster.protocol import UNDER_WAY
    from tightrope.tuning.study import Study

    own, cluster = Study.from_file(study, overrides=overrides or ()), _cluster(address)
    job = cluster.submit(own, sending=_show_files)
    if follow:
        return _follow(cluster, job.id)
    print(cluster.logs(job.id).partition(UNDER_WAY)[0].rstrip())
    print(f"\nThe job {job.id} is {job.state}.")
    for command in ("status", "logs --follow", "stop", "fetch --out DIR"):
        verb, *rest = command.split()
        where = ["--address", cluster.address] if address else []
        print(" ", shlex.join(["tightrope", verb, job.id, *rest, *where]))


@commands.command()
def status(
    study: Annotated[str | None, NAMED] = None, address: Address = None, overrides: Overrides = None
) -> None:
    """Show how a submitted study stands, or list them all."""
    from tightrope.tuning.cli.text import aligned
    from tightrope.tuning.cluster.jobs import failure_of

    cluster = _cluster(address)
    jobs = cluster.jobs() if study is None else [cluster.status(_name(study, overrides))]
    if not jobs:
        return print(f"No study has been submitted to {cluster.address}.")
    print(aligned(["job", "study", "state", "started", "took", "storage"], map(_row, jobs)))
    if study is not None:
        (job,), log = jobs, cluster.logs(jobs[0].id)
        shown = dict.fromkeys(re.findall(r"^(?:Warning|Verdict): .*", log, re.MULTILINE))
        progress = [] if job.over else re.findall(r"^\[(.*)\]$", log, re.MULTILINE)
        failure = [f"Error: {failure_of(job, log)}"] if job.state == "failed" else []
        for line in (*progress[-1:], *shown, *failure):
            print(line)


@commands.command()
def logs(
    study: Named, address: Address = None, overrides: Overrides = None, follow: Follow = False
) -> None:
    """Print a submitted study's output."""
    cluster, name = _cluster(address), _name(study, overrides)
    if follow:
        return _follow(cluster, name)
    print(cluster.logs(name), end="")


@commands.command()
def stop(study: Named, address: Address = None, overrides: Overrides = None) -> None:
    """Stop a submitted study, after its runs have saved their state."""
    job = _cluster(address).stop(_name(study, overrides))
    print(
        f"The job {job.id} has {job.state}." + (job.state != "finished") * " `submit` resumes it."
    )


@commands.command()
def fetch(
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="As for status, or the study's place in storage.")
    ],
    out: Out,
    address: Address = None,
    overrides: Overrides = None,
) -> None:
    """Bring a study from its storage into a folder, for results, report and export."""
    from tightrope.tuning.cli import summaries
    from tightrope.tuning.storage import fetching
    from tightrope.tuning.study import Study

    place: str | None = None
    if _is_a_study_file(study):
        own = Study.from_file(study, overrides=overrides or ())
        place, study = own.file.storage and own.place, own.file.name
    elif re.match(r"\w+://|[/~.]", study) or ("/" in study and Path(study).is_dir()):
        place = study
    place = place or _cluster(address).status(study).place
    summaries.show_fetched(fetching.fetch(place, out, address=address), place, out)


def _cluster(address: str | None) -> Cluster:
    from tightrope.tuning.cluster.jobs import Cluster

    return Cluster(address)


def _is_a_study_file(given: str) -> bool:
    return given.endswith((".yaml", ".yml")) or os.path.isfile(given)  # noqa: PTH113


def _name(given: str, overrides: list[str] | None) -> str:
    if not _is_a_study_file(given):
        return given
    from tightrope.tuning.study import Study

    return Study.from_file(given, overrides=overrides or ()).file.name


def _follow(cluster: Cluster, name: str) -> None:
    """Exits as the job did."""
    try:
        job = cluster.follow(name, lambda text: print(text, end="", flush=True))
    except KeyboardInterrupt:
        print("\nThe job goes on. `tightrope stop` stops it.")
        raise
    if job.state != "finished":
        print(f"The job {job.id} has {job.state}.")
        raise typer.Exit(INTERRUPTED if job.state == "stopped" else 1)


def _show_files(names: list[str]) -> None:
    if names:
        more = f" and {len(names) - FILES_SHOWN:,} more" if len(names) > FILES_SHOWN else ""
        print(f"Sending {', '.join(names[:FILES_SHOWN])}{more}", flush=True)


def _row(job: StudyJob) -> list[str]:
    from tightrope.tuning.wording import duration

    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(job.started))
    took = duration(max(0, (job.ended or time.time()) - job.started))
    return [job.id, job.study, job.state, started, took, job.place]
