"""Imports and fingerprints the user's own files. Paths are relative to the working directory."""

import ast
import hashlib
import importlib.util
import inspect
import sys
from annotationlib import Format
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from tightrope.envs.errors import did_you_mean
from tightrope.envs.paths import user_path

INSTALLED = {"site-packages", "dist-packages"}
#: The path and content of each user module when it was last imported.
_imported: dict[str, tuple[Path, bytes]] = {}
_on_path: list[str] = []


def names_an_object(reference: str) -> bool:
    """Whether this is `file.py:name` or `module:name`, as opposed to an id."""
    module, _, name = reference.rpartition(":")
    return bool(module) and name.isidentifier()


def load(reference: str) -> Any:
    """The object that `file.py:name` or `package.module:name` refers to."""
    location, _, name = reference.rpartition(":")
    module = import_module(location)
    if not hasattr(module, name):
        raise ImportError(f"{location} has no '{name}'.{did_you_mean(name, vars(module))}")
    return getattr(module, name)


def import_module(location: str) -> ModuleType:
    """Import a file or module as it is on disk now, even if a namesake was imported before."""
    name, roots = _locate(location)
    sources = _sources(name, roots)
    if sources:
        _search_first(roots)
    if any(_imported.get(module) != source for module, source in sources.items()):
        tops = {module.partition(".")[0] for module in sources}
        for loaded in [m for m in sys.modules if m.partition(".")[0] in tops]:
            del sys.modules[loaded]
        importlib.invalidate_caches()
        _imported.update(sources)
    return importlib.import_module(name)


def imported_modules() -> list[ModuleType]:
    """The user's modules that are imported now."""
    return [sys.modules[name] for name in _imported if name in sys.modules]


def paths_behind(reference: str) -> dict[str, Path]:
    """The user's files behind a reference, by their paths on one import root."""
    location = reference.rpartition(":")[0]
    sources = _sources(*_locate(location)) if location else {}
    return {
        name.replace(".", "/") + ("/__init__.py" if path.name == "__init__.py" else ".py"): path
        for name, (path, _) in sorted(sources.items())
    }


def files_behind(reference: str) -> dict[str, bytes]:
    """Their content, by the same paths."""
    return {name: path.read_bytes() for name, path in paths_behind(reference).items()}


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """Its annotations may name what is imported for a type checker alone."""
    return inspect.signature(function, annotation_format=Format.STRING)


def digest(reference: str) -> str | None:
    """A fingerprint of the user's files behind a reference, or None if it uses none.

    It covers the file and all that it imports from the same project. Comments, layout and line
    endings do not count.
    """
    location = reference.rpartition(":")[0]
    sources = _sources(*_locate(location)) if location else {}
    if not sources:
        return None
    texts = [_without_layout(text) for _, (_, text) in sorted(sources.items())]
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


def _search_first(roots: list[Path]) -> None:
    """Put `roots` at the front of `sys.path`, in place of the last project's."""
    for root in _on_path:
        if root in sys.path:
            sys.path.remove(root)
    _on_path[:] = map(str, roots)
    sys.path[:0] = _on_path


def _locate(location: str) -> tuple[str, list[Path]]:
    """The module's import name, and the folders that its imports are looked up in."""
    cwd = Path.cwd()
    if not location.endswith(".py"):
        return location, [cwd, *_source_checkout(location.partition(".")[0])]
    path = (cwd / user_path(location)).resolve()
    if not path.is_file():
        raise ImportError(f"there is no file {path}")
    root = path.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    if name.partition(".")[0] in sys.stdlib_module_names:
        raise ImportError(f"{location} has the name of a standard Python module; rename it")
    return name, list(dict.fromkeys([root, cwd]))


def _source_checkout(package: str) -> list[Path]:
    """The folder that holds a package on the path, unless it is an installed library."""
    spec = importlib.util.find_spec(package)
    if spec is None or package in sys.stdlib_module_names:
        return []
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]
    return [place.parent for place in places if not INSTALLED & set(place.parts)]


def _sources(entry: str, roots: list[Path]) -> dict[str, tuple[Path, bytes]]:
    """The path and content of `entry` and of every module under `roots` that it imports."""
    found: dict[str, tuple[Path, bytes]] = {}
    waiting, seen = [entry], set()
    while waiting:
        name = waiting.pop()
        if not name or name in seen or name.partition(".")[0] == "tightrope":
            continue
        seen.add(name)
        parent = name.rpartition(".")[0]
        waiting.append(parent)
        stem = name.replace(".", "/")
        paths = (root / file for root in roots for file in (f"{stem}/__init__.py", f"{stem}.py"))
        if path := next(filter(Path.is_file, paths), None):
            found[name] = (path, path.read_bytes())
            package = name if path.name == "__init__.py" else parent
            waiting.extend(_imported_names(*found[name], package))
    return found


@cache
def _without_layout(text: bytes) -> str:
    return ast.unparse(ast.parse(text))


@cache
def _imported_names(path: Path, text: bytes, package: str) -> tuple[str, ...]:
    return tuple(_imports(ast.parse(text, path), package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name in the code that may be a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            for alias in node.names:
                yield ".".join(filter(None, [base, node.module, alias.name]))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            # Gymnasium's entry points name their module in a string.
            module = node.value.rpartition(":")[0]
            if names_an_object(node.value) and module.replace(".", "").isidentifier():
                yield module
