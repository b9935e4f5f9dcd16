"""Errors that a user can act on. Each carries the exit code of the command line."""

import textwrap
from collections.abc import Iterator


class TightropeError(Exception):
    """The study could not go on."""

    exit_code = 1


class InputError(TightropeError, ValueError):
    """A study file, option or folder is wrong. Nothing was trained or changed."""

    exit_code = 2


class NothingFeasibleError(TightropeError):
    """No complete trial is within the limits."""

    exit_code = 3


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An exception, and then each that it was raised from."""
    while error is not None:
        yield error
        error = error.__cause__ or getattr(error, "cause", None)


def one_line(error: BaseException) -> str:
    """An exception as its type and message."""
    return textwrap.shorten(f"{type(error).__name__}: {error}", 500).removesuffix(":")
