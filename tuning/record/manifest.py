"""A study's manifest: what it is, and under which conditions and versions it ran."""

import json
import platform
import time
import uuid
from importlib.metadata import version
from typing import Any

from tightrope.tuning.errors import InputError
from tightrope.tuning.record.conditions import differences

FORMAT = 4
MANIFEST = "study.json"
LIBRARIES = ("tightrope", "ray", "torch", "numpy", "gymnasium", "mujoco", "optuna", "mlflow")
#: The parameters that formats before 4 did not store, with the values that change nothing.
ADDED = {
    "heading": "vector",
    "preactivation_penalty": 0.0,
    "n_step": 1,
    "anneal_steps": None,
    "sharpen": 0.0,
}
Manifest = dict[str, Any]


def parse_manifest(content: bytes, where: object) -> Manifest:
    try:
        manifest = json.loads(content)
        newer = manifest["format"] > FORMAT
    except ValueError, KeyError, TypeError:
        raise InputError(f"{where}/{MANIFEST} is not a Tightrope study's manifest") from None
    if newer:
        raise InputError(f"{where} was written by a newer Tightrope; upgrade to open it")
    return manifest


def require_same(stored: Manifest, identity: dict[str, Any], where: object, instead: str) -> None:
    """Raise unless `stored` is the study that `identity` describes."""
    known = {key: stored[key] for key in identity}
    if method := known.get("method"):
        added = {name: own for name, own in ADDED.items() if name in identity["method"]["params"]}
        known["method"] = method | {"params": added | method["params"]}
    for field, was, now in differences(known, identity):
        change = "has changed" if field.endswith(" code") else f"was {was} and is now {now}"
        raise InputError(
            f"{where} holds a different study: {field} {change}. Restore it to resume, or give "
            f"{instead}"
        )


def updated(first: Manifest | None, details: dict[str, Any]) -> Manifest:
    """The manifest of a study that is run again with `details`, or for the first time."""
    if first is None:
        first = {"format": FORMAT, "id": uuid.uuid4().hex, "created": time.time(), "versions": []}
        first |= {key: details[key] for key in ("name", "trials", "method")}
    manifest = first | details
    sizes = {*first.get("sizes", ()), first["trials"], manifest["trials"]}
    manifest.update(name=first["name"], method=first["method"], format=FORMAT, sizes=sorted(sizes))
    if (now := versions()) not in manifest["versions"]:
        manifest["versions"] = [*manifest["versions"], now]
    return manifest


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
