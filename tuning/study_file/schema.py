"""The keys of a study file, apart from those under `params`."""

import re
from itertools import count, islice, pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tightrope.algorithms.params import Real, Whole
from tightrope.envs.metrics import Reduction

Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
MAX_SEEDS = 1000
#: Counted seeds start here, so that changing one phase's count leaves the others' seeds alone.
FIRST_SEED = {"tune": 0, "confirm": MAX_SEEDS, "test": 2 * MAX_SEEDS}
_SEED_LIST = TypeAdapter(Annotated[list[Seed], Field(max_length=MAX_SEEDS)])
_SEED_COUNT: TypeAdapter[int] = TypeAdapter(Annotated[Whole, Field(ge=0, le=MAX_SEEDS)])


def _storable(value: Any) -> Any:
    """`value` with tuples as lists. Raises if the study folder could not give it back."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _storable(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(own) for own in value]
    if value is None or (isinstance(value, str | int | float) and value == value):
        return value
    raise ValueError(f"takes numbers, text, lists and mappings with text keys, not {value!r}")


def _require_no_login(uri: str, instead: str) -> None:
    if "@" in uri or "?" in uri:
        raise ValueError(f"takes no login or options, since the study file is stored. {instead}")


def _storage_address(text: str) -> str:
    if "://" not in text:
        return text
    _require_no_login(
        text,
        "Give them to each machine as AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and "
        "AWS_ENDPOINT_URL",
    )
    if not re.fullmatch(r"s3://[\w.-]+(/.*)?", text):
        raise ValueError(f"takes s3://bucket/prefix or a path, not {text}")
    return text.rstrip("/")


def _server_address(text: str) -> str:
    _require_no_login(
        text, "Set MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
    )
    if not re.fullmatch(r"https?://[^/\s]+\S*", text):
        raise ValueError(f"takes a server's address, such as http://127.0.0.1:5000, not {text}")
    return text


class Section(BaseModel):
    """A mapping that takes no unknown key. A key left empty takes its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class Seeds(Section):
    """The training seeds of each phase, given as counts or as lists."""

    tune: list[int] | int = 3
    confirm: list[int] | int = 5
    test: list[int] | int = 10

    @field_validator("tune", "confirm", "test", mode="plain")
    @classmethod
    def _count_or_list(cls, value: Any, info: ValidationInfo) -> list[int] | int:
        seeds = (_SEED_LIST if isinstance(value, list) else _SEED_COUNT).validate_python(value)
        if info.field_name == "tune" and not seeds:
            raise ValueError("the search needs at least one seed")
        return seeds

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        first_use: dict[int, str] = {}
        for phase, seeds in self.listed().items():
            for seed in seeds:
                if seed in first_use:
                    raise ValueError(f"seed {seed} is in {first_use[seed]} and again in {phase}")
                first_use[seed] = phase
        return self

    def listed(self) -> dict[str, list[int]]:
        """Each phase's seeds. A count takes the phase's first seeds that no list names."""
        named = {seed for _, seeds in self if isinstance(seeds, list) for seed in seeds}
        listed = {}
        for phase, seeds in self:
            free = (seed for seed in count(FIRST_SEED[phase]) if seed not in named)
            listed[phase] = seeds if isinstance(seeds, list) else list(islice(free, seeds))
            named |= set(listed[phase])
        return listed


class Objective(Section):
    """What ranks the feasible configs, and a second bound that they must meet."""

    #: By default the first of the algorithm's objectives. A policy may take any metric too.
    maximize: str | None = None
    max_cost_regret: Real | None = Field(default=None, ge=0)


class SearchSettings(Section):
    """How configs are proposed and stopped."""

    sampler: Literal["tpe", "gp", "random", "grid"] = "gp"
    pruner: Literal["halving", "none"] = "halving"
    seed: Seed = 0
    #: How many of the best feasible configs are trained on the confirm seeds.
    finalists: Whole = Field(default=2, ge=1, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _null_is_no_pruner(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("pruner", "") in (None, False, "None"):
            return {**data, "pruner": "none"}
        return data


class Resources(Section):
    """What one run of (config, seed) reserves."""

    cpu: Real = Field(default=1, ge=0.01)
    gpu: Real = Field(default=0, ge=0, le=1)
    max_concurrent: Whole | None = Field(default=None, ge=1)
    #: The seconds after which a run saves its state between checkpoints.
    save_every: Real = Field(default=60, ge=1)


class Tracking(Section):
    """An MLflow server that mirrors the study."""

    #: By default MLFLOW_TRACKING_URI.
    uri: Annotated[str | None, AfterValidator(_server_address)] = None
    #: By default the study's name.
    experiment: str | None = Field(
        default=None, min_length=1, max_length=200, coerce_numbers_to_str=True
    )


class StudyFile(Section):
    """A study as its file states it."""

    name: str = Field("study", min_length=1, max_length=200, coerce_numbers_to_str=True)
    #: The tuned config that gave the keys which the file left out, and gives such `params`.
    preset: str | None = None
    env: str
    env_config: Annotated[dict[str, Any], AfterValidator(_storable)] = {}
    max_episode_steps: Whole | None = Field(None, ge=1, le=10**9)
    constraint: Annotated[dict[str, Any] | None, AfterValidator(_storable)] = None
    algorithm: str
    #: An export whose flow this study uses.
    flow: str | None = None
    cost_limit: Real | None = Field(None, ge=0)
    checkpoints: list[Annotated[Whole, Field(ge=1, le=10**12)]] = Field(
        min_length=1, max_length=1000
    )
    eval_episodes: Whole = Field(32, ge=1, le=10_000)
    seeds: Seeds = Seeds()
    trials: Whole | None = Field(None, ge=1, le=100_000)
    params: dict[str, Any] | None = None
    #: Whether the test seeds also train the searched parameters' defaults.
    test_defaults: bool = True
    objective: Objective = Objective()
    #: Entries of the environment's `info` to score, each with how an episode's values combine.
    metrics: dict[str, Reduction | None] = Field({}, max_length=50)
    search: SearchSettings = SearchSettings()
    resources: Resources = Resources()
    #: Where studies are kept for a cluster, each under its name.
    storage: Annotated[str | None, AfterValidator(_storage_address)] = Field(None, min_length=1)
    mlflow: Tracking = Tracking()
    #: Patterns of further files that travel to a cluster.
    files: list[str] = Field([], max_length=1000)
    #: The folder that paths and imports start from, itself relative to the study file.
    base_dir: str = "."
    #: Fingerprints that the user's code must match. `export` writes them.
    code: dict[Literal["env", "algorithm", "constraint"], str] = {}

    @property
    def references(self) -> dict[str, str]:
        """The fields that may name the user's own code."""
        named = {"env": self.env, "algorithm": self.algorithm}
        return named | ({"constraint": str(self.constraint.get("type"))} if self.constraint else {})

    @field_validator("constraint", mode="before")
    @classmethod
    def _type_alone(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"type": value}
        return None if value == {} else value

    @field_validator("mlflow", mode="before")
    @classmethod
    def _uri_alone(cls, value: Any) -> Any:
        return {"uri": value} if isinstance(value, str) else value

    @field_validator("metrics", mode="before")
    @classmethod
    def _names_alone(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        return dict.fromkeys(map(str, names)) if isinstance(names, list) else value

    @field_validator("files", mode="before")
    @classmethod
    def _pattern_alone(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("checkpoints")
    @classmethod
    def _increasing(cls, steps: list[int]) -> list[int]:
        for earlier, later in pairwise(steps):
            if later <= earlier:
                raise ValueError(f"must increase, but {later} follows {earlier}")
        return steps

    @model_validator(mode="after")
    def _regret_has_a_limit(self) -> Self:
        if self.objective.max_cost_regret is not None and self.cost_limit is None:
            raise ValueError("objective.max_cost_regret needs a cost_limit to measure against")
        return self
