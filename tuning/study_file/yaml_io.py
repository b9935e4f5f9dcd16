"""Study files as plain data, with `--set` applied."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor

from tightrope.tuning.errors import InputError

MAX_BYTES = 100_000
MAX_VALUES = 50_000
MAX_DEPTH = 20


class _DatesAsText(SafeConstructor):
    """A study may be named 2027-01-02."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_file(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the study file {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than a study file may be ({MAX_BYTES:,} bytes)")
    data = _parse(content, str(path))
    if not isinstance(data, dict):
        raise InputError(f"{path} must hold `key: value` lines. `tightrope init` writes an example")
    return data


def apply_overrides(data: dict[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    """`data` with each `dotted.key=value` set, as if it had been written in the file."""
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes key=value, such as params.lr=1e-3, not '{override}'")
        data = _with(data, key.strip().split("."), _parse(text, f"--set {key}"))
    return data


def to_yaml(data: Any) -> str:
    """`data` as YAML, in its own order, with lists of plain values on one line."""
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.add_representer(
        dict, lambda own, value: own.represent_mapping("tag:yaml.org,2002:map", value, False)
    )
    text = io.StringIO()
    yaml.dump(data, text)
    return text.getvalue()


def _with(data: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    section = data if isinstance(data, dict) else {}
    return {**section, path[0]: _with(section.get(path[0]), path[1:], value)}


def _parse(content: bytes | str, source: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesAsText
    yaml.max_depth = MAX_DEPTH
    try:
        data = yaml.load(content)
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{source}{_explain(error)}") from None
    # A few lines of aliases can stand for billions of values.
    level, count = [data], 0
    for _ in range(MAX_DEPTH + 1):
        parents, level = level, []
        for parent in parents:
            if isinstance(parent, dict | list):
                level += parent.values() if isinstance(parent, dict) else parent
            if count + len(level) > MAX_VALUES:
                raise InputError(f"{source} expands to more than {MAX_VALUES:,} values")
        count += len(level)
    if level:
        raise InputError(f"{source} is nested more than {MAX_DEPTH} deep")
    return data


def _explain(error: Exception) -> str:
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None)
    if mark is None or problem is None:
        return f" is not valid YAML text: {str(error).splitlines()[0]}"
    if pasted := re.search(r"^[^#\n]*\xa0", getattr(mark, "buffer", None) or "", re.MULTILINE):
        line = pasted.string.count("\n", 0, pasted.start()) + 1
        return f", line {line}: a non-breaking space, as web pages give; retype it as a space"
    if isinstance(error, DuplicateKeyError):
        problem = problem.removeprefix("found ").partition(" with value")[0]
    elif "'\\t'" in problem:
        problem = "YAML does not allow a tab here; use spaces"
    elif "max_depth" in problem:
        problem = f"nested more than {MAX_DEPTH} deep"
    return f", line {mark.line + 1}: {problem}"
