"""A page is sections of text, tables and plots. Every string is escaped on its way in."""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from tightrope.algorithms.folders import write_atomically
from tightrope.envs.paths import PathLike, user_path
from tightrope.tuning.errors import InputError
from tightrope.tuning.results.tables import Table
from tightrope.tuning.wording import short

#: In the head of every page, so that a page replaces no other kind of file.
MARK = b'<meta name="generator" content="Tightrope'


class Plot(NamedTuple):
    """`name` is that of its files."""

    name: str
    caption: str
    figure: Figure


class Picture(NamedTuple):
    caption: str
    png: bytes


class Caution(NamedTuple):
    text: str


class Folded(NamedTuple):
    """A table that opens on a click."""

    title: str
    table: Table


Block = str | Caution | Table | Folded | Picture | list[Plot]


@dataclass
class Section:
    title: str
    #: None stands for a part that the study does not have.
    blocks: Sequence[Block | None]
    #: Colours the section as that verdict.
    verdict: str = ""
    #: Whether links to a trial lead to this section's table.
    lists_trials: bool = field(default=False, kw_only=True)


def render(title: str, subtitle: str, sections: Sequence[Section]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "base64": lambda data: base64.b64encode(data).decode(),
        "cell": _cell,
        "prose": _prose,
        "svg": _svg,
        "inline": _inline,
    }
    shown = [section for section in sections if any(section.blocks)]
    page = environment.get_template("page.html")
    return page.render(
        title=title, subtitle=subtitle, sections=shown, version=version("tightrope")
    ).encode()


def destination(path: PathLike) -> Path:
    """Where a page may go. Raises if that would replace anything but an earlier page."""
    file = user_path(path)
    with _writing("--out", file):
        if file.is_dir():
            raise InputError(f"--out: {file} is a folder. Give the name of an HTML file")
        if file.exists():
            with file.open("rb") as existing:
                if existing.read(1) and MARK not in existing.read(1000):
                    raise InputError(
                        f"{file} exists and is no page of Tightrope's. Give another --out"
                    )
    return file


def save(file: Path, page: bytes, sections: Sequence[Section], plots: PathLike | None) -> None:
    """Write a page, and if asked each of its plots as PDF and SVG."""
    if plots is not None:
        folder = user_path(plots)
        with _writing("--plots", folder):
            lists = (block for own in sections for block in own.blocks if isinstance(block, list))
            for plot in (plot for own in lists for plot in own):
                write_atomically(folder / f"{plot.name}.svg", _svg(plot))
                write_atomically(
                    folder / f"{plot.name}.pdf", _drawn(plot, "pdf", CreationDate=None)
                )
    with _writing("--out", file):
        write_atomically(file, page)


@contextmanager
def _writing(option: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{option}: cannot write to {path}: {error.strerror}") from None


def _prose(text: str) -> Markup:
    """A command between backticks is set as code."""
    return Markup(re.sub("`(tightrope [^`]+)`", r"<code>\1</code>", str(escape(text))))


def _cell(value: Any) -> tuple[str, str]:
    """A cell's text, and apart from it any interval, which is set smaller."""
    text = short(value)
    found = re.fullmatch(r"(\S+) \((\S+ to \S+)\)", text)
    return (found[1], found[2]) if found else (text, "")


def _drawn(plot: Plot, kind: str, **metadata: None) -> bytes:
    drawn = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": plot.name}):
        plot.figure.savefig(drawn, format=kind, metadata=metadata | {"Creator": None})
    # The layout is settled, and working it out again is most of the cost of drawing.
    plot.figure.set_layout_engine("none")
    return drawn.getvalue()


def _svg(plot: Plot) -> bytes:
    return _drawn(plot, "svg", Date=None, Format=None, Type=None)


def _inline(svg: bytes) -> Markup:
    """Matplotlib has escaped the text in it. A point that links to a trial gets a tooltip."""
    text = svg[svg.index(b"<svg") :].decode()
    link = r'<a xlink:href="#trial-(\d+)"[^>]*>'
    return Markup(re.sub(link, r'<a href="#trial-\1"><title>trial \1</title>', text))
