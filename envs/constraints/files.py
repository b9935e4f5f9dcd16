"""A constraint in an export: its description, and a copy of the user's code behind it."""

from contextlib import chdir
from pathlib import Path
from typing import Any

from tightrope.envs.constraints.base import Constraint
from tightrope.envs.constraints.building import CONSTRAINTS, rebuild

CODE = "code"


def portable(constraint: Constraint) -> dict[str, Any]:
    """Its description, naming a class of the user's by its module and not by a path."""
    if constraint.description["type"] in CONSTRAINTS:
        return constraint.description
    kind = type(constraint)
    return constraint.description | {"type": f"{kind.__module__}:{kind.__name__}"}


def store_constraint(constraint: Constraint, folder: Path) -> dict[str, Any]:
    """Write any code into `folder`. Returns the description that `open_constraint` takes."""
    for name, text in constraint.code.items():
        path = folder / CODE / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    return portable(constraint)


def open_constraint(description: dict[str, Any], folder: Path, *, trust_code: bool) -> Constraint:
    """A constraint that is not built in is imported, and so only if its code is trusted."""
    if description["type"] in CONSTRAINTS:
        return rebuild(description)
    if not trust_code:
        raise ValueError(
            f"the action constraint {description['type']} is Python code, which loading would run. "
            f"If you trust {folder.resolve()}, pass trust_code=True"
        )
    with chdir(folder / CODE if (folder / CODE).is_dir() else folder):
        return rebuild(description)
