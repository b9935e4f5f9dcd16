"""The commands that run an exported policy."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tightrope.tuning.cli.options import Overrides

commands = typer.Typer()

Exported = Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder that export wrote.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Sets the episodes and the noise.")]
AGENTS = typer.Option(metavar="N", help="Copies of the policy, in an environment with `agents`.")
ACTION_NOISE = typer.Option(metavar="SIZE", help="Add up to ± this to each action.")
OBSERVATION_NOISE = typer.Option(metavar="SIZE", help="Add up to ± this to each observation.")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


@commands.command()
def play(
    folder: Exported,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An .mp4 or .gif. By default episode-N.mp4 in FOLDER."),
    ] = None,
    seed: Seed = 0,
    agents: Annotated[int | None, AGENTS] = None,
    action_noise: Annotated[float, ACTION_NOISE] = 0,
    observation_noise: Annotated[float, OBSERVATION_NOISE] = 0,
    overrides: Overrides = None,
) -> None:
    """Render an episode of an exported policy, with its costly steps marked. Needs no display."""
    from tightrope.tuning.playing import episode

    played = episode.play(
        folder,
        out,
        seed=seed,
        agents=agents,
        action_noise=action_noise,
        observation_noise=observation_noise,
        overrides=overrides or (),
    )
    print(
        f"Wrote {played.path}\nThis one episode had a return of {played.total_return:,.2f} and a "
        f"cost of {played.cost:g}, with {played.costly_steps:,} of {played.steps:,} steps costly."
    )


@commands.command()
def deploy(
    folder: Exported,
    agents: Annotated[list[int] | None, AGENTS] = None,
    action_noise: Annotated[list[float] | None, ACTION_NOISE] = None,
    observation_noise: Annotated[list[float] | None, OBSERVATION_NOISE] = None,
    episodes: Annotated[int, typer.Option(metavar="N", help="For each row.")] = 128,
    seed: Seed = 0,
    form: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    overrides: Overrides = None,
) -> None:
    """Score an exported policy as a team, and under noise. Repeat an option for more rows."""
    from tightrope.tuning.cli.text import aligned
    from tightrope.tuning.playing import deployment
    from tightrope.tuning.wording import counted, with_interval

    rows = deployment.deploy(
        folder,
        agents=agents or (),
        action_noise=action_noise or (),
        observation_noise=observation_noise or (),
        episodes=episodes,
        seed=seed,
        overrides=overrides or (),
    )
    if form is Format.JSON:
        return print(json.dumps(rows, indent=1))
    names = list(dict.fromkeys(name for row in rows for name in row if row[name] is not None))
    cells = ([row.get(name) for name in names] for row in rows)
    shown = ([with_interval(own) if isinstance(own, dict) else own for own in row] for row in cells)
    print(f"Means over {counted(episodes, 'episode')} of this one policy, with 95% intervals:")
    print(aligned(names, shown))
