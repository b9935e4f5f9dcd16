"""Studies: search, record, tracking and export.

`Study`, `Result` and the rest load on first use, so that the command line starts quickly.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from tightrope.tuning.errors import InputError, NothingFeasibleError, TightropeError

if TYPE_CHECKING:
    from tightrope.tuning.cluster.jobs import Cluster
    from tightrope.tuning.playing.deployment import deploy
    from tightrope.tuning.playing.episode import play
    from tightrope.tuning.results.comparison import compare
    from tightrope.tuning.results.result import Result
    from tightrope.tuning.storage.fetching import fetch
    from tightrope.tuning.study import Study

__all__ = [
    "Cluster",
    "InputError",
    "NothingFeasibleError",
    "Result",
    "Study",
    "TightropeError",
    "compare",
    "deploy",
    "fetch",
    "play",
]

_HOMES = {
    "Result": "results.result",
    "Study": "study",
    "compare": "results.comparison",
    "Cluster": "cluster.jobs",
    "fetch": "storage.fetching",
    "deploy": "playing.deployment",
    "play": "playing.episode",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
