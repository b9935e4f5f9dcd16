"""The user's files, as a worker finds them: where they are, or sent along."""

import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import ray
from filelock import FileLock

from tightrope.tuning.cluster.packing import Parcel
from tightrope.tuning.errors import TightropeError


@dataclass(frozen=True)
class Project:
    """On the one machine that runs the study."""

    base_dir: Path

    def folder(self) -> Path:
        return self.base_dir


@dataclass(frozen=True)
class Shipped:
    """In Ray's object store, from which each node unpacks it once."""

    parcel: Any
    name: str
    base: str

    @classmethod
    def of(cls, parcel: Parcel) -> Self:
        return cls(ray.put(parcel), f"tightrope-{uuid.uuid4().hex}", parcel.base)

    def folder(self) -> Path:
        root = Path(ray._private.worker.global_worker.node.get_session_dir_path(), self.name)
        try:
            with FileLock(root.with_suffix(".lock")):
                if not (done := root.with_suffix(".done")).exists():
                    ray.get(self.parcel).unpack(root)
                    done.touch()
        except OSError as error:
            raise TightropeError(f"a worker cannot unpack the study's files: {error}") from error
        return root / self.base
