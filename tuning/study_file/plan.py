"""A study after every check that needs no training."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tightrope.algorithms.params import Params
from tightrope.algorithms.registry import params_class
from tightrope.envs import EnvError, user_code
from tightrope.envs.probe import Probe, probe
from tightrope.envs.registry import Recipe, require_known_everywhere
from tightrope.tuning.errors import InputError, one_line
from tightrope.tuning.search.pruning import PROTECTED_TRIALS, rungs
from tightrope.tuning.study_file.schema import StudyFile
from tightrope.tuning.study_file.space import DEFAULT_RANGE, Choices, Space, parse_space

DEFAULT_TRIALS = 24
MAX_GRID = 100_000


@dataclass(frozen=True)
class Plan:
    """What will be run. `phase` is "tune" for a search, and "train" for one fixed config."""

    file: StudyFile
    base_dir: Path
    phase: str
    seeds: list[int]
    space: Space
    trials: int
    env: Probe
    #: Fingerprints of the user's files behind `env` and `algorithm`, where there are any.
    code: dict[str, str]
    warnings: list[str]

    @property
    def budget(self) -> int:
        """Environment steps of training if no trial is pruned."""
        return self.trials * len(self.seeds) * self.file.checkpoints[-1]

    @property
    def rungs(self) -> list[int]:
        """The checkpoints at which a trial may be pruned."""
        prunes = self.file.search.pruner == "halving" and self.trials > PROTECTED_TRIALS
        return rungs(self.file.checkpoints) if prunes else []

    @property
    def can_pause(self) -> bool:
        """Whether a run continues exactly from its saved state."""
        return self.env.restores_state

    def conditions(self) -> dict[str, Any]:
        """What must be equal for two scores to be compared."""
        file = self.file
        return {
            "env": file.env,
            "env_config": file.env_config,
            "max_episode_steps": self.env.max_episode_steps,
            "env code": self.code.get("env"),
            "simulator": self.env.simulator,
            "cost_limit": file.cost_limit,
            "checkpoints": file.checkpoints,
            "seeds": file.seeds.listed() if self.phase == "tune" else {self.phase: self.seeds},
            "eval_episodes": file.eval_episodes,
        }

    def method(self) -> dict[str, Any]:
        """What must be equal as well for a study to be resumed."""
        return {
            "algorithm": self.file.algorithm,
            "algorithm code": self.code.get("algorithm"),
            "params": self.space.as_data(),
            "objective": self.file.objective.model_dump(),
        }


def make_plan(file: StudyFile, base_dir: Path, train_seeds: list[int] | None = None) -> Plan:
    """Check a study against its algorithm and environment. `train_seeds` asks for no search."""
    if not base_dir.is_dir():
        raise InputError(f"base_dir: there is no folder {base_dir}")
    limited = file.cost_limit is not None
    with chdir(base_dir):
        with blamed_on("algorithm"):
            declared = params_class(file.algorithm)
        given = file.params
        if given is None:
            names = () if train_seeds else declared.default_search(limited=limited)
            given = dict.fromkeys(names, DEFAULT_RANGE)
        space = parse_space(given, declared)
        _check_space(file, space, searching=not train_seeds)
        with blamed_on("env"):
            require_known_everywhere(file.env)
            recipe = Recipe(file.env, file.env_config, file.max_episode_steps)
            env = probe(recipe.batch, needs_cost=limited)
        code = code_digests(file)
    for field, expected in file.code.items():
        if code.get(field) != expected:
            raise InputError(
                f"code.{field}: the files behind {getattr(file, field)} have changed since this "
                "config was exported. Restore them, or delete `code` to train on the new ones"
            )

    wanted = file.trials or (space.size if file.search.sampler == "grid" else DEFAULT_TRIALS)
    return Plan(
        file=file,
        base_dir=base_dir,
        phase="train" if train_seeds else "tune",
        seeds=train_seeds or file.seeds.listed()["tune"],
        space=space,
        trials=int(min(wanted, space.size)),
        env=env,
        code=code,
        warnings=list(_warnings(file, space, declared, env, searching=not train_seeds)),
    )


def code_digests(file: StudyFile) -> dict[str, str]:
    """The fingerprints of the user's code as it is now, seen from the working directory."""
    digests = {field: user_code.digest(getattr(file, field)) for field in ("env", "algorithm")}
    return {field: digest for field, digest in digests.items() if digest}


@contextmanager
def blamed_on(field: str) -> Iterator[None]:
    """The block runs the user's code, which may raise anything."""
    try:
        yield
    except (Exception, SystemExit) as error:
        plain = isinstance(error, EnvError) or type(error) is ValueError
        raise InputError(f"{field}: {error if plain else one_line(error)}") from error


def _check_space(file: StudyFile, space: Space, *, searching: bool) -> None:
    if space.searched and not searching:
        raise InputError(
            f"params.{next(iter(space.searched))}: train needs one value for each parameter. Fix "
            "it with --set, or train the best.yaml that export writes"
        )
    batch, first = max(space.extremes("batch_size")), file.checkpoints[0]
    if batch > first:
        raise InputError(
            f"params.batch_size: a batch of {batch:,} steps is larger than the first of the "
            f"checkpoints ({first:,}), so an untrained policy would be scored there"
        )
    if file.search.sampler == "grid":
        for name, dimension in space.searched.items():
            if not isinstance(dimension, Choices):
                raise InputError(f"params.{name}: search.sampler grid needs choices, not a range")
        if space.size > MAX_GRID:
            raise InputError(f"params: a grid of {space.size:,} configs is more than {MAX_GRID:,}")


def _warnings(
    file: StudyFile, space: Space, declared: type[Params], env: Probe, *, searching: bool
) -> Iterator[str]:
    if not env.follows_seed:
        yield (
            "the environment ignores its seed, so results may not repeat. Draw all its randomness "
            "from self.np_random, after super().reset(seed=seed)"
        )
    if env.offers_state and not env.restores_state:
        yield (
            "the environment does not continue exactly after get_state() and set_state(), so they "
            "are not used, and an interrupted run restarts from step 0"
        )
    if searching and file.trials and space.size < file.trials:
        yield f"params allows {space.size} different configs, so there are {space.size} trials"
    some = declared(**{name: space.extremes(name)[0] for name in declared.model_fields})
    idle = some.without_effect(limited=file.cost_limit is not None)
    if names := [name for name in space.searched if name in idle]:
        yield f"with no cost_limit, or a fixed λ, searching {', '.join(names)} changes nothing"
