"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file (YAML).")]
Folder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder that run, train or fetch wrote.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, such as params.lr=1e-3."),
]
Plots = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Also save each plot there, as PDF and SVG.")
]
Head = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT", help="Use the Ray cluster that this machine is in, or `auto`."
    ),
]
