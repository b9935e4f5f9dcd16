"""How an algorithm declares its parameters. Validation, help and search all read this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import gymnasium as gym
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from tightrope.envs import Constraint


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise PydanticCustomError("number", "Input should be a number")
    return value


def _whole_number(value: Any) -> Any:
    """Let the text "1e6" through as the number 1e6 goes through."""
    if isinstance(value, str) and "e" in value.lower():
        try:
            return float(value)
        except ValueError:
            return value
    return _number(value)


Real = Annotated[float, BeforeValidator(_number)]
Whole = Annotated[int, BeforeValidator(_whole_number)]
Width = Annotated[Whole, Field(ge=1, le=4096)]
#: A parameter's values in a study: its one value, its choices, or the ends of its range.
Values = Callable[[str], list[Any]]


@dataclass(frozen=True)
class Search:
    """A parameter's default search range, given in its `Annotated` type."""

    low: float
    high: float
    log: bool = False
    #: In a study with more iterations than this, both ends shrink in proportion.
    iterations: int | None = None


@dataclass(frozen=True)
class Among:
    """The same for a parameter that is searched among choices."""

    choices: tuple[Any, ...]


class Params(BaseModel):
    """An algorithm's parameters, and what a study can know of it without importing it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    #: The scores that a study may maximise, the default first.
    objectives: ClassVar[tuple[str, ...]] = ("return",)

    @classmethod
    def picked_from(cls, values: dict[str, Any]) -> Self:
        """These parameters, out of the values of a subclass."""
        return cls(**{name: values[name] for name in cls.model_fields})

    @classmethod
    def search_range(cls, name: str) -> Search | Among | None:
        """The default search range of a parameter, if it declares one."""
        metadata = cls.model_fields[name].metadata
        return next((own for own in metadata if isinstance(own, Search | Among)), None)

    @classmethod
    def default_search(cls, *, limited: bool) -> tuple[str, ...]:
        """What a study with no `params` searches, with a cost limit or without."""
        return ()

    @classmethod
    def check_task(
        cls, values: Values, actions: gym.Space[Any], constraint: Constraint | None
    ) -> None:
        """Raise a `ValueError` if the algorithm cannot train on such a task."""

    @classmethod
    def without_effect(
        cls, values: Values, constraint: Constraint | None, *, limited: bool
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Groups of parameters that change nothing in such a study, each after its reason."""
        yield from ()


def num_envs_field(default: int) -> Any:
    return Field(default, ge=1, le=4096, description="Environments stepped together.")


def batch_size_field(default: int) -> Any:
    description = "Environment steps an iteration, rounded down to a multiple of num_envs."
    return Field(default, ge=1, le=10_000_000, description=description)


class RolloutParams(Params):
    """The parameters of every algorithm that acts in an environment."""

    num_envs: Whole = num_envs_field(16)
    batch_size: Whole = batch_size_field(2048)
    num_env_runners: Whole = Field(
        0,
        ge=0,
        le=256,
        description="Remote processes that share the environments, at one CPU each.",
    )
    normalize_observations: bool = Field(
        True, description="Standardise observations by their running mean and variance."
    )

    @property
    def scored_as_trained(self) -> bool:
        """Whether evaluation acts as training does, so that training episodes foretell it."""
        return False

    @property
    def rollout_steps(self) -> int:
        """Steps that each environment takes in an iteration."""
        return self.batch_size // self.num_envs

    @property
    def steps_per_iteration(self) -> int:
        return self.rollout_steps * self.num_envs

    @model_validator(mode="after")
    def _enough_to_share(self) -> Self:
        for larger, smaller in (("batch_size", "num_envs"), ("num_envs", "num_env_runners")):
            if getattr(self, larger) < getattr(self, smaller):
                raise ValueError(
                    f"{larger} ({getattr(self, larger)}) must be at least "
                    f"{smaller} ({getattr(self, smaller)})"
                )
        return self
