"""Numbers and configs as they read in a table or a message."""

from collections.abc import Mapping
from typing import Any

from tightrope.tuning.search.trials import DEFAULTS


def short(value: Any) -> str:
    """A float to about four figures, None as a dash, and anything else as it is."""
    if isinstance(value, float):
        if 0.9999 < value < 1:
            return "0.9999"  # A share such as an accuracy must not look perfect.
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    return "–" if value is None else str(value)


def beside(value: float | None, bound: float | None) -> str:
    """`short`, unless that would make the value look equal to a bound which it is not."""
    return repr(value) if value != bound and short(value) == short(bound) else short(value)


def with_interval(interval: Mapping[str, Any] | None, bound: float | None = None) -> str:
    """Such as `12.5 (10.1 to 16)`. One value has no interval."""
    if interval is None or interval["low"] is None:
        return beside(interval["mean"] if interval else None, bound)
    return "{} ({} to {})".format(
        *(beside(interval[end], bound) for end in ("mean", "low", "high"))
    )


def trial_name(number: int) -> str:
    return "defaults" if number == DEFAULTS else f"trial {number}"


def assignments(params: Mapping[str, Any]) -> str:
    """Such as `kp=0.5, ki=0.01`."""
    return ", ".join(f"{name}={short(value)}" for name, value in params.items())


def sentence(message: str) -> str:
    """An error's message with a capital and a full stop."""
    return f"{message[0].upper()}{message[1:].removesuffix('.')}."


def counted(count: int, noun: str) -> str:
    """Such as `1 seed` or `3 seeds`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """Such as `45 s`, `3 min 05 s` or `2 h 10 min`."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes:02} min"
    return f"{minutes} min {seconds:02} s" if minutes else f"{seconds} s"
