"""A flow as plain data, and in a folder."""

from os import PathLike
from pathlib import Path
from typing import Any

from tightrope.algorithms.flow.couplings import Couplings
from tightrope.algorithms.flow.flows import KINDS, Flow
from tightrope.algorithms.folders import Arrays, find_part, read_part, write_part
from tightrope.algorithms.maths.arrays import to_numpy
from tightrope.envs import Constraint
from tightrope.envs.constraints.files import open_constraint, store_constraint

ARRAYS = ("middle", "scale", "state_mean", "state_scale")


def taken_apart(flow: Flow) -> tuple[dict[str, Any], Arrays]:
    """All of a flow but its constraint."""
    couplings = flow.couplings
    description = {"kind": flow.kind, "sizes": list(couplings.sizes), "softening": flow.softening}
    arrays = {"weights": to_numpy(couplings.weights), "orders": couplings.orders}
    return description, arrays | {name: getattr(flow, name) for name in ARRAYS}


def put_together(description: dict[str, Any], arrays: Arrays, constraint: Constraint) -> Flow:
    kind = KINDS[description["kind"]]
    return kind(
        constraint,
        Couplings(arrays["weights"], arrays["orders"], description["sizes"], bounded=kind.bounded),
        softening=description["softening"],
        **{name: arrays[name] for name in ARRAYS},
    )


def save_flow(flow: Flow, folder: Path) -> None:
    description, arrays = taken_apart(flow)
    description["constraint"] = store_constraint(flow.constraint, folder)
    write_part(folder, "flow", description, arrays)


def read_flow(folder: Path, constraint: Constraint) -> Flow:
    """The flow in `folder`, onto a constraint that is already built."""
    return put_together(*read_part(folder, "flow"), constraint)


def load_flow(path: str | PathLike[str], *, trust_code: bool = False) -> Flow:
    """Open the flow of an export folder. `trust_code` is as for `load_policy`."""
    folder = find_part(path, "flow")
    description, arrays = read_part(folder, "flow")
    constraint = open_constraint(description["constraint"], folder, trust_code=trust_code)
    return put_together(description, arrays, constraint)
