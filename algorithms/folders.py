"""Policies and flows are stored as a JSON description beside a file of safetensors."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from tightrope.envs.paths import PathLike, user_path

FORMAT = 2
PARTIAL = ".partial"
Arrays = dict[str, NDArray[Any]]


def write_part(folder: Path, name: str, description: dict[str, Any], arrays: Arrays) -> None:
    """The description comes last, and whole, so a part that has one is complete."""
    folder.mkdir(parents=True, exist_ok=True)
    packed = save({key: np.ascontiguousarray(array) for key, array in arrays.items()})
    write_atomically(folder / f"{name}.safetensors", packed)
    text = json.dumps({"format": FORMAT} | description, indent=2) + "\n"
    write_atomically(folder / f"{name}.json", text.encode())


def read_part(folder: Path, name: str) -> tuple[dict[str, Any], Arrays]:
    description = json.loads((folder / f"{name}.json").read_bytes())
    if description["format"] > FORMAT:
        raise ValueError(f"{folder} was written by a newer Tightrope; upgrade to open it")
    return description, load((folder / f"{name}.safetensors").read_bytes())


def find_part(path: PathLike, name: str) -> Path:
    """`path` if it holds the part, or else the `policy` folder of the export that it is."""
    for folder in (user_path(path), user_path(path) / "policy"):
        if (folder / f"{name}.json").is_file():
            return folder
    raise FileNotFoundError(f"{path} holds no exported {name}: there is no {name}.json")


def write_atomically(path: Path, content: bytes, *, replace: bool = True) -> None:
    """A reader, or a crash, finds either the old file or the whole new one.

    Without `replace`, an old one raises `FileExistsError`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{secrets.token_hex(6)}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if replace or not _linked(partial, path):
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _linked(partial: Path, path: Path) -> bool:
    """False on a disk that has no hard links, if `path` is free."""
    try:
        os.link(partial, path)
    except OSError:
        if path.exists():
            raise FileExistsError(path) from None
        return False
    return True
