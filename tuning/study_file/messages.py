"""Turns errors into one line for each wrong field."""

import reprlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ValidationError

from tightrope.envs.errors import ConstraintError, EnvError, did_you_mean
from tightrope.tuning.errors import InputError, one_line

MOST_SHOWN = 10


@contextmanager
def reported_as(prefix: str, model: type[BaseModel] | None = None) -> Iterator[None]:
    """Raise a validation error in the block as an `InputError` about the field `prefix`."""
    try:
        yield
    except ValidationError as error:
        lines = [_describe(problem, prefix, model) for problem in error.errors()[:MOST_SHOWN]]
        raise InputError("\n".join(lines)) from None


@contextmanager
def blamed_on(field: str) -> Iterator[None]:
    """The block runs the user's code, which may raise anything."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        plain = isinstance(error, EnvError) or type(error) is ValueError
        blamed = "constraint" if isinstance(error, ConstraintError) else field
        raise InputError(f"{blamed}: {error if plain else one_line(error)}") from error


def unknown(name: object, known: Collection[str], kind: str = "key") -> str:
    """Says that `name` is unknown, and gives the near match or else all that are known."""
    return f"unknown {kind}." + (did_you_mean(name, known) or f" Known: {', '.join(known)}.")


def _describe(problem: Mapping[str, Any], prefix: str, model: Any) -> str:
    location = problem["loc"]
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        for part in location[:-1]:
            model = model.model_fields[part].annotation
        text = unknown(location[-1], model.model_fields)
    elif problem["type"] == "missing":
        text = "is required"
    elif problem["type"] == "value_error":
        text = str(problem["ctx"]["error"])
    else:
        wanted = problem["msg"].removeprefix("Input ")
        if problem["type"] == "model_type":
            wanted = "should be a mapping of `key: value` pairs"
        text = f"{wanted[0].lower()}{wanted[1:]} (got {reprlib.repr(problem['input'])})"
    field = prefix + "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in location)
    return f"{field.lstrip('.')}: {text}" if field else text
