"""How an algorithm declares its parameters. Validation, help and search all read this."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError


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


@dataclass(frozen=True)
class Search:
    """A parameter's default search range, given in its `Annotated` type."""

    low: float
    high: float
    log: bool = False


class Params(BaseModel):
    """The parameters that every algorithm has."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    num_envs: Whole = Field(16, ge=1, le=4096, description="Environments stepped together.")
    batch_size: Whole = Field(
        2048,
        ge=1,
        le=10_000_000,
        description="Environment steps an iteration, rounded down to a multiple of num_envs.",
    )
    num_env_runners: Whole = Field(
        0,
        ge=0,
        le=256,
        description="Remote processes that share the environments, at one CPU each.",
    )

    @property
    def rollout_steps(self) -> int:
        """Steps that each environment takes in an iteration."""
        return self.batch_size // self.num_envs

    @property
    def steps_per_iteration(self) -> int:
        return self.rollout_steps * self.num_envs

    @classmethod
    def search_range(cls, name: str) -> Search | None:
        """The default search range of a parameter, if it declares one."""
        return next((m for m in cls.model_fields[name].metadata if isinstance(m, Search)), None)

    @classmethod
    def default_search(cls, *, limited: bool) -> tuple[str, ...]:
        """What a study with no `params` searches, with a cost limit or without."""
        return ()

    def without_effect(self, *, limited: bool) -> tuple[str, ...]:
        """The parameters that change nothing, given the other values and the limit."""
        return ()

    @model_validator(mode="after")
    def _enough_to_share(self) -> Self:
        for larger, smaller in (("batch_size", "num_envs"), ("num_envs", "num_env_runners")):
            if getattr(self, larger) < getattr(self, smaller):
                raise ValueError(
                    f"{larger} ({getattr(self, larger)}) must be at least "
                    f"{smaller} ({getattr(self, smaller)})"
                )
        return self
