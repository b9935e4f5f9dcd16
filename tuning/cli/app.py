"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import json
import signal
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tightrope.tuning.cli import cluster, policies
from tightrope.tuning.cli.exits import run_command
from tightrope.tuning.cli.options import Folder, Head, Out, Overrides, Plots, StudyPath
from tightrope.tuning.errors import InputError, TightropeError

app = typer.Typer(
    help="Tune constrained reinforcement learning: the most return within a cost limit.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.add_typer(policies.commands)
app.add_typer(cluster.commands)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


@app.command()
def run(study: StudyPath, out: Out, overrides: Overrides = None, address: Head = None) -> None:
    """Run a study. The same command resumes it; a larger `trials` extends it."""
    from tightrope.tuning.cli import summaries
    from tightrope.tuning.cli.live import LiveWatcher
    from tightrope.tuning.study import Study

    with LiveWatcher() as watcher:
        own = Study.from_file(study, overrides=overrides or ())
        result = own.run(out, address=address, watcher=watcher)
    summaries.show_study(result, out)


@app.command()
def check(study: StudyPath, overrides: Overrides = None) -> None:
    """Validate a study, step its environment and print its budget. Starts no Ray."""
    from tightrope.tuning.cli.live import LiveWatcher
    from tightrope.tuning.study import Study

    Study.from_file(study, overrides=overrides or ()).check(watcher=LiveWatcher())
    print("The study is ready to run.")


@app.command()
def results(
    folder: Folder, form: Annotated[Format, typer.Option("--format")] = Format.TABLE
) -> None:
    """Print one row for each phase, trial, seed and checkpoint."""
    from tightrope.tuning.cli.text import results_csv, results_table
    from tightrope.tuning.results.result import Result

    result = Result(folder)
    if form is Format.JSON:
        print(json.dumps(result.rows(), indent=1))
    elif form is Format.CSV:
        print(results_csv(result), end="")
    else:
        print(results_table(result))


@app.command()
def export(
    folder: Folder,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write.")],
    trial: Annotated[
        int | None,
        typer.Option(metavar="N", help="Another config, such as one of the return–regret front."),
    ] = None,
) -> None:
    """Write the winning config, its summary and its policy, and log the policy to MLflow."""
    from tightrope.tuning.cli import summaries
    from tightrope.tuning.results.result import Result

    summaries.show_export(Result(folder).export(out, trial=trial), out)


@app.command()
def report(
    folder: Folder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default report.html in DIR.")
    ] = None,
    plots: Plots = None,
) -> None:
    """Write a study's report as one HTML page, and log it to MLflow."""
    from tightrope.tuning.results.result import Result

    print(f"Wrote {Result(folder).report(out, plots=plots)}")


@app.command()
def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR DIR…", help="Finished folders.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "comparison.html"
    ),
    plots: Plots = None,
) -> None:
    """Set studies or fixed configs side by side, with intervals on their differences."""
    from tightrope.tuning.cli import summaries
    from tightrope.tuning.results import comparison

    compared = comparison.compare(folders)
    summaries.show_comparison(compared, compared.report(out, plots=plots))


@app.command()
def train(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="Such as best.yaml.")],
    seed: Annotated[list[int], typer.Option(metavar="N", help="Repeat it for several seeds.")],
    out: Out,
    overrides: Overrides = None,
    address: Head = None,
) -> None:
    """Train one fixed config, scored exactly as in a study."""
    from tightrope.tuning.cli import summaries
    from tightrope.tuning.cli.live import LiveWatcher
    from tightrope.tuning.study import Study

    with LiveWatcher() as watcher:
        study = Study.from_file(config, overrides=overrides or ())
        result = study.train(out, seed=seed, address=address, watcher=watcher)
    summaries.show_training(result)


@app.command()
def ui(
    folder: Folder,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 5000, or a free one.")
    ] = None,
) -> None:
    """Serve MLflow's UI on a study's runs, to this machine only."""
    from tightrope.tuning.record.folder import StudyFolder
    from tightrope.tuning.tracking.ui import serving

    # The server has a session of its own, so a closed terminal would leave it running.
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    with serving(StudyFolder(folder), port) as (url, server):
        print(f"MLflow is at {url}\nPress Ctrl-C to stop it.", flush=True)
        server.wait()
    raise TightropeError(f"MLflow stopped; see {StudyFolder(folder).mlflow_log}")


@app.command()
def sync(
    folder: Folder,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="URI", help="By default the study's `mlflow`, or MLFLOW_TRACKING_URI."
        ),
    ] = None,
    experiment: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default the study's name.")
    ] = None,
) -> None:
    """Send a study to an MLflow tracking server. It sends only what the server lacks."""
    from tightrope.tuning.results.result import Result

    print(f"MLflow is up to date: {Result(folder).sync(to, experiment=experiment)}")


@app.command("list")
def list_all() -> None:
    """List the built-in tasks, the presets, the algorithms and their parameters."""
    from tightrope.tuning.cli.catalogue import show_catalogue

    show_catalogue()


@app.command()
def init(
    path: Annotated[Path, typer.Argument(metavar="FILE")] = Path("study.yaml"),
    env: Annotated[str | None, typer.Option(help="By default one that the algorithm fits.")] = None,
    algorithm: Annotated[str | None, typer.Option(help="By default pid_lagrangian_ppo.")] = None,
    preset: Annotated[str | None, typer.Option(help="A tuned config to start from.")] = None,
) -> None:
    """Write a commented study file."""
    from tightrope.tuning.study_file.template import new_study

    text = new_study(file=str(path), env=env, algorithm=algorithm, preset=preset)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    print(f"Wrote {path}. Edit it, then check it with `tightrope check`.")


def main() -> None:
    run_command(app)
