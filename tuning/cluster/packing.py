"""Finds the files that a study needs on another machine, and packs them."""

import glob
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tightrope.envs import user_code
from tightrope.tuning.archives import pack, unpack
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.plan import Plan
from tightrope.tuning.study_file.schema import StudyFile

MAX_BYTES, MAX_FILES = 100_000_000, 10_000
#: A file under such a folder, or a hidden one, travels only if the study names it.
NOT_THE_PROJECTS = {"__pycache__", *user_code.INSTALLED}

_listening: list[set[tuple[Path, bool]]] = []


class Parcel(NamedTuple):
    archive: bytes
    #: The study's `base_dir` within the archive. Some files may lie above it.
    base: str
    #: Relative to `base`.
    names: list[str]

    def unpack(self, root: Path) -> Path:
        """Returns the study's `base_dir` there."""
        unpack(self.archive, root)
        (root / self.base).mkdir(parents=True, exist_ok=True)
        return root / self.base


@contextmanager
def noting_reads() -> Iterator[set[tuple[Path, bool]]]:
    """The files that Python opens in the block, each with whether its path was relative."""
    _listen()
    opened: set[tuple[Path, bool]] = set()
    _listening.append(opened)
    try:
        yield opened
    finally:
        _listening.pop()


def parcel_for(plan: Plan, opened: Iterable[tuple[Path, bool]]) -> Parcel:
    """The user's code, what `env_config` or `files` names, and what the study's check `opened`."""
    file, base = plan.file, plan.base_dir
    _require_relative(file)
    with chdir(base):
        code = {to: own for named in file.references.values() for to, own in _code(named, base)}
    homes = {base, *(path.parent for path in code.values())}
    read = (own for own, relative in opened if relative or homes.intersection(own.parents))
    named = [*_mentioned(file.env_config, base), *_matching(file.files, base)]
    data = {*(own for own in read if _is_the_projects(own, base)), *named}
    files = {own: own for own in data if own.is_file() and own not in code.values()} | code
    if (size := sum(own.stat().st_size for own in files.values())) > MAX_BYTES:
        largest = max(files.values(), key=lambda own: own.stat().st_size)
        raise InputError(
            f"files: {size:,} bytes would travel, and the limit is {MAX_BYTES:,}. The largest is "
            f"{largest}. Put such data on the nodes, and name it by an absolute path"
        )
    root = Path(os.path.commonpath([base, *files]))
    return Parcel(
        pack({to.relative_to(root).as_posix(): own.read_bytes() for to, own in files.items()}),
        base.relative_to(root).as_posix(),
        sorted(os.path.relpath(to, base) for to in files),
    )


def _require_relative(file: StudyFile) -> None:
    for field, named in (file.references | {"flow": file.flow or ""}).items():
        if named.startswith(("/", "~")):
            raise InputError(
                f"{field}: {named} is a path of this machine. For a cluster, give it relative to "
                "the study file"
            )


def _code(reference: str, base: Path) -> Iterator[tuple[Path, Path]]:
    """Where each module goes, and where it is. A package from elsewhere goes beside the study."""
    by_path = reference.rpartition(":")[0].endswith(".py")
    for name, path in user_code.paths_behind(reference).items():
        yield (path if by_path else base / name), path


def _is_the_projects(path: Path, base: Path) -> bool:
    parts = set(Path(os.path.relpath(path, base)).parts) - {".."}
    hidden = any(part.startswith(".") for part in parts)
    return not (hidden or parts & NOT_THE_PROJECTS or path.is_relative_to(sys.prefix))


def _mentioned(value: Any, base: Path) -> Iterator[Path]:
    """A simulator opens its model's file without Python."""
    if isinstance(value, dict | list):
        for own in value.values() if isinstance(value, dict) else value:
            yield from _mentioned(own, base)
    elif isinstance(value, str) and not value.startswith("/") and os.path.isfile(base / value):  # noqa: PTH113
        yield _plain(base / value)


def _matching(patterns: list[str], base: Path) -> set[Path]:
    found: set[Path] = set()
    for pattern in patterns:
        if pattern.startswith(("/", "~")) or not pattern:
            raise InputError(f"files: give '{pattern}' relative to the study file")
        matches = glob.iglob(pattern, root_dir=base, recursive=True)  # noqa: PTH207
        if (first := next(matches, None)) is None:
            raise InputError(f"files: nothing in {base} matches '{pattern}'")
        for match in chain([first], matches):
            inside = glob.iglob("**", root_dir=base / match, recursive=True)  # noqa: PTH207
            for path in chain([base / match], (base / match / own for own in inside)):
                if path.is_file():
                    found.add(_plain(path))
                if len(found) > MAX_FILES:
                    raise InputError(
                        f"files: more than {MAX_FILES:,} files match. Send them as one archive, or "
                        "put them on the nodes"
                    )
    return found


def _plain(path: Path) -> Path:
    """Without `..`. A link keeps its own name, by which the user's code finds it."""
    return Path(os.path.normpath(path))


@cache
def _listen() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if _listening and event == "open" and not isinstance(arguments[0], int):
            path, _, flags = arguments
            if not flags & os.O_WRONLY:
                path = Path(os.fsdecode(path))
                _listening[-1].add((_plain(path.absolute()), not path.is_absolute()))

    sys.addaudithook(note)
