"""What a running study tells whoever started it."""

import warnings
from typing import TYPE_CHECKING

from tightrope.tuning.study_file.plan import Plan

if TYPE_CHECKING:
    from tightrope.tuning.search.progress import Progress


class Watcher:
    """Hears how a study goes. By default it only passes on warnings."""

    def planned(self, plan: Plan, concurrent_runs: int) -> None:
        """Every check has passed. `concurrent_runs` is 0 if that is up to a cluster."""
        for warning in plan.warnings:
            self.warn(warning)

    def progressed(self, progress: Progress) -> None:
        """Called a few times a second, from when the study is under way."""

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)
