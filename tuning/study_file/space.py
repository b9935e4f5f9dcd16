"""The `params` of a study file: which values are fixed and which are searched."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from statistics import geometric_mean
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, model_validator

from tightrope.algorithms.params import Among, Params, Search
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.messages import reported_as, unknown
from tightrope.tuning.study_file.schema import Section

#: Written as a parameter's value, this searches the range that the parameter declares.
DEFAULT_RANGE = "search"


class Range(Section):
    """Numbers from `low` to `high`, both included. Whole ones for a whole parameter."""

    low: Any
    high: Any
    log: bool = False

    @property
    def size(self) -> float:
        whole = isinstance(self.low, int)
        return self.high - self.low + 1 if whole or self.low == self.high else math.inf

    @property
    def extremes(self) -> list[Any]:
        return [self.low, self.high]

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}" + (", log scale" if self.log else "")


class Choices(Section):
    """One of a list of values."""

    choices: list[Any] = Field(min_length=1, max_length=1000)

    @property
    def size(self) -> float:
        return len(self.choices)

    @property
    def extremes(self) -> list[Any]:
        return self.choices

    def __str__(self) -> str:
        return "one of " + ", ".join(map(str, self.choices))


class _Search(Section):
    """Either form, so that a mistyped key is matched against the keys of both."""

    low: Any = None
    high: Any = None
    log: bool = False
    choices: Any = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.model_fields_set not in ({"low", "high"}, {"low", "high", "log"}, {"choices"}):
            raise ValueError("give a value, {low: …, high: …} or {choices: […]}")
        return self


@dataclass(frozen=True)
class Space:
    """Every parameter of the algorithm, in one of the two mappings."""

    fixed: dict[str, Any]
    searched: dict[str, Range | Choices]

    @property
    def size(self) -> float:
        """How many different configs there are."""
        return math.prod(dimension.size for dimension in self.searched.values())

    def extremes(self, name: str) -> list[Any]:
        """The values of a parameter that bound all the others it can take."""
        return self.searched[name].extremes if name in self.searched else [self.fixed[name]]

    def ends_with(self, names: Iterable[str]) -> Iterator[dict[str, Any]]:
        """A config for each combination of the extremes of `names`, where it has them."""
        some = {name: self.extremes(name)[0] for name in (*self.fixed, *self.searched)}
        names = [name for name in names if name in some]
        for values in product(*map(self.extremes, names)):
            yield some | dict(zip(names, values, strict=True))

    def as_data(self) -> dict[str, Any]:
        """The space as `params` would state it in full."""
        return {name: own.model_dump() for name, own in self.searched.items()} | self.fixed

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """The inverse of `as_data`."""
        searched = {
            name: Choices(**own) if "choices" in own else Range(**own)
            for name, own in data.items()
            if isinstance(own, dict)
        }
        return cls({name: own for name, own in data.items() if name not in searched}, searched)


def parse_space(given: dict[str, Any], declared: type[Params], steps: int = 0) -> Space:
    """Check `given` against an algorithm's declaration, and fill in the defaults.

    `steps` is the length of a run, which some default ranges follow.
    """
    for name in given:
        if name not in declared.model_fields:
            raise InputError(f"params.{name}: {unknown(name, declared.model_fields, 'parameter')}")
    space = Space({}, {})
    for name, field in declared.model_fields.items():
        value = given.get(name)
        if value is None:
            value = field.get_default(call_default_factory=True)
        if value == DEFAULT_RANGE:
            value = _default_range(name, declared)
        if isinstance(value, dict):
            space.searched[name] = _dimension(name, value, declared)
        elif isinstance(value, list) and isinstance(field.default, int | float | str):
            raise InputError(
                f"params.{name}: takes one value. To search, write {{choices: {value}}}"
            )
        else:
            space.fixed[name] = _value(name, value, declared, f"params.{name}")

    if "num_env_runners" in space.searched:
        raise InputError("params.num_env_runners: cannot be searched; give one value")
    with reported_as("params"):
        for config in space.ends_with(["batch_size", "num_envs"]):
            declared(**config)
    for name in (name for name in space.searched if given.get(name) == DEFAULT_RANGE):
        if isinstance(search := declared.search_range(name), Search) and search.iterations:
            iterations = steps / geometric_mean(space.extremes("batch_size"))
            shrink = max(1, iterations / search.iterations)
            low, high = (float(f"{end / shrink:.2g}") for end in (search.low, search.high))
            space.searched[name] = Range(low=low, high=high, log=search.log)
    return space


def _default_range(name: str, declared: type[Params]) -> dict[str, Any]:
    search = declared.search_range(name)
    if search is None:
        raise InputError(f"params.{name}: has no default range; give low and high, or choices")
    if isinstance(search, Among):
        return {"choices": list(search.choices)}
    return {"low": search.low, "high": search.high, "log": search.log}


def _value(name: str, value: Any, declared: type[Params], where: str) -> Any:
    field = declared.model_fields[name]
    kind: Any = Annotated[field.annotation, *field.metadata, None]
    adapter = TypeAdapter(kind, config={"allow_inf_nan": False})
    with reported_as(where):
        return adapter.dump_python(adapter.validate_python(value), mode="json")


def _dimension(name: str, given: dict[str, Any], declared: type[Params]) -> Range | Choices:
    where = f"params.{name}"
    with reported_as(where, _Search):
        search = _Search(**{str(key): value for key, value in given.items()})
        listed = None if search.choices is None else Choices(choices=search.choices).choices
    if listed is not None:
        choices = [
            _value(name, own, declared, f"{where}.choices[{i}]") for i, own in enumerate(listed)
        ]
        if repeated := [own for index, own in enumerate(choices) if own in choices[:index]]:
            raise InputError(f"{where}.choices: {repeated[0]} is listed twice")
        return Choices(choices=choices)

    low, high = (
        _value(name, getattr(search, end), declared, f"{where}.{end}") for end in ("low", "high")
    )
    if type(low) not in (int, float):
        raise InputError(f"{where}: is not a number, so it has no range; use choices")
    if low > high:
        raise InputError(f"{where}: the range is reversed: low ({low:g}) is above high ({high:g})")
    if search.log and low <= 0:
        raise InputError(f"{where}.low: must be above 0 on a log scale (got {low:g})")
    return Range(low=low, high=high, log=search.log)
