"""Where two studies differ."""

import json
from collections.abc import Iterator
from typing import Any


def differences(
    stored: dict[str, Any], current: dict[str, Any], path: str = ""
) -> Iterator[tuple[str, str, str]]:
    """Each field that differs, with its two values."""
    for key in current | stored:
        was, now = stored.get(key), current.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            grouping = not path and key in ("conditions", "method")
            yield from differences(was, now, "" if grouping else f"{path}{key}.")
        elif was != now or (key in stored) != (key in current):
            yield f"{path}{key}", json.dumps(was), json.dumps(now)
