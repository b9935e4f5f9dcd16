"""Where in `storage` a study is kept."""

import hashlib
import re
from pathlib import Path

from tightrope.algorithms.stores import located
from tightrope.envs.paths import user_path
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.schema import StudyFile

NEEDS_STORAGE = (
    "storage: a study on a cluster needs one. Give s3://bucket/prefix, or a path that every node "
    "reaches"
)


def slug(name: str) -> str:
    """A study's name as it can stand in a path or a job's id. Different names stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:60]
    return name if plain == name else f"{plain}-{digest(name)}".lstrip("-")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def place_of(file: StudyFile, base_dir: Path) -> str | None:
    if not file.storage:
        return None
    unknown_user = file.storage[0] == str(user_path(file.storage))[0] == "~"
    if unknown_user or re.match(r"\$|\w\w+:/(?!/)", file.storage):
        raise InputError(
            f"storage: give s3://bucket/prefix or a path, not {file.storage}. Only ~ is expanded. "
            "For a folder of that very name, put ./ before it"
        )
    return f"{located(file.storage, base_dir)}/{slug(file.name)}"
