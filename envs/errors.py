"""What is raised about an environment."""

from collections.abc import Iterable
from difflib import get_close_matches

#: An environment that declares no time limit must end each episode within this many steps.
UNDECLARED_EPISODE_STEPS = 10_000


class EnvError(ValueError):
    """An environment cannot be made or does not follow the interface."""


class MissingPackageError(EnvError, ImportError):
    """A built-in task needs a package that this machine lacks."""


class ConstraintError(EnvError):
    """An action constraint is wrong, or does not fit its environment."""


class SamplingError(ConstraintError):
    """One sampler cannot cover a feasible set in reasonable time."""


class EndlessEpisodeError(EnvError):
    """An environment with no time limit went on for too long."""

    def __str__(self) -> str:
        steps = UNDECLARED_EPISODE_STEPS
        return f"an episode did not end within {steps:,} steps. Set max_episode_steps"


def did_you_mean(name: object, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest of `known`, or nothing when none is near."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    longer = [candidate for candidate in by_lower if candidate.startswith(f"{name}_".lower())]
    near = longer if len(longer) == 1 else get_close_matches(str(name).lower(), by_lower, 1, 0.6)
    return f" Did you mean '{by_lower[near[0]]}'?" if near else ""
