"""What must be the same on every node for their scores to be compared."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tightrope import algorithms, envs, tuning
from tightrope.tuning.errors import TightropeError

#: Ray checks its own version, and Python's.
LIBRARIES = ("tightrope", "torch", "numpy", "gymnasium", "mujoco")


@cache
def installation() -> dict[str, str]:
    """A CPU build and a CUDA build of one version of torch count as the same."""
    source = hashlib.sha256()
    for package in (envs, algorithms, tuning):
        for file in sorted(Path(package.__path__[0]).rglob("*.py")):
            source.update(file.read_bytes())
    versions = {name: version(name).partition("+")[0] for name in LIBRARIES}
    return versions | {"Tightrope's source with the fingerprint": source.hexdigest()[:12]}


def require_same_installation(node: str, theirs: dict[str, str]) -> None:
    for name, ours in installation().items():
        if theirs.get(name) != ours:
            raise TightropeError(
                f"node {node} has {name} {theirs.get(name)}, and the driver {ours}. Install the "
                "same on every node, and the same command resumes"
            )
