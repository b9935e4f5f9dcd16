"""A study after every check that needs no training."""

from collections.abc import Container
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from tightrope.algorithms.params import Params, RolloutParams
from tightrope.algorithms.registry import params_class
from tightrope.envs import user_code
from tightrope.envs.probe import Probe, probe
from tightrope.envs.registry import Recipe, require_known_everywhere
from tightrope.tuning.errors import InputError
from tightrope.tuning.search.pruning import FEW_TRIALS, Rung, cohorts, rungs
from tightrope.tuning.study_file.checks import check_study, warnings_for
from tightrope.tuning.study_file.given import given_params, require_flow_fits
from tightrope.tuning.study_file.messages import blamed_on
from tightrope.tuning.study_file.metrics import named_metrics, require_reported
from tightrope.tuning.study_file.schema import StudyFile
from tightrope.tuning.study_file.space import Space, parse_space

DEFAULT_TRIALS = 24


@dataclass(frozen=True)
class Plan:
    """What will be run. `phase` is "tune" for a search, and "train" for one fixed config."""

    file: StudyFile
    base_dir: Path
    phase: str
    #: Of each phase, the first one first.
    seeds: dict[str, list[int]]
    declared: type[Params]
    space: Space
    trials: int
    #: The searched parameters at their defaults, if there are any and that config can be trained.
    defaults: dict[str, Any] | None
    env: Probe
    #: Fingerprints of the user's files behind `file.references`, where there are any.
    code: dict[str, str]
    warnings: list[str]

    @property
    def plays(self) -> bool:
        """Whether a policy is trained, and not a flow alone."""
        return issubclass(self.declared, RolloutParams)

    @property
    def objective(self) -> str:
        return self.file.objective.maximize or self.declared.objectives[0]

    @property
    def configs(self) -> dict[str, int]:
        """How many each phase trains, if the first finalists hold up."""
        counts = {
            self.phase: self.trials,
            "confirm": min(self.trials, self.file.search.finalists),
            "test": 1 + (self.defaults is not None),
        }
        return {phase: counts[phase] for phase, seeds in self.seeds.items() if seeds}

    @property
    def rungs(self) -> list[Rung]:
        """Where a trial may be pruned."""
        if self.file.search.pruner == "none" or self.trials <= max(
            FEW_TRIALS, self.file.search.finalists
        ):
            return []
        # A run that cannot be saved is trained again up to its rung, if that gives the same run.
        repeatable = self.can_pause or self.env.follows_seed
        return rungs(self.file.checkpoints[0 if repeatable else -1 :], len(self.seeds[self.phase]))

    @property
    def budget(self) -> dict[str, int]:
        """The steps that each phase trains, if the trials that go on hold up."""
        steps = {}
        for phase, count in self.configs.items():
            top = Rung(len(self.seeds[phase]), self.file.checkpoints[-1])
            ladder = [*self.rungs, top] if phase == self.phase else [top]
            groups = cohorts([count], self.file.search.finalists, ladder)
            steps[phase] = sum(cohort.steps(ladder) for cohort in groups)
        return steps

    @property
    def can_pause(self) -> bool:
        """Whether a run continues exactly from its saved state."""
        return self.env.restores_state or not self.plays

    def identity(self) -> dict[str, Any]:
        """What makes a study the same one."""
        return {"phase": self.phase, "conditions": self.conditions(), "method": self.method()}

    def conditions(self) -> dict[str, Any]:
        """What must be equal for two scores to be compared."""
        file = self.file
        return {
            "env": file.env,
            "env_config": file.env_config,
            "max_episode_steps": self.env.max_episode_steps,
            "env code": self.code.get("env"),
            "constraint": file.constraint,
            "constraint code": self.code.get("constraint"),
            "simulator": self.env.simulator,
            "cost_limit": file.cost_limit,
            "checkpoints": file.checkpoints,
            "seeds": self.seeds,
            "eval_episodes": file.eval_episodes,
        }

    def method(self) -> dict[str, Any]:
        """What must be equal as well for a study to be resumed."""
        return {
            "algorithm": self.file.algorithm,
            "algorithm code": self.code.get("algorithm"),
            "params": self.space.as_data(),
            "objective": self.file.objective.model_dump() | {"maximize": self.objective},
            **({"metrics": self.env.metrics} if self.env.metrics and self.plays else {}),
        }


def make_plan(file: StudyFile, base_dir: Path, train_seeds: list[int] | None = None) -> Plan:
    """Check a study against its algorithm and environment. `train_seeds` asks for no search."""
    if not base_dir.is_dir():
        raise InputError(f"base_dir: there is no folder {base_dir}")
    searching = not train_seeds
    # Threads only slow the small products of the checks.
    with chdir(base_dir), threadpool_limits(1, user_api="blas"):
        with blamed_on("algorithm"):
            declared = params_class(file.algorithm)
        given = given_params(file, declared, searching=searching)
        space = parse_space(given, declared, file.checkpoints[-1])
        check_study(file, space, declared, searching=searching)
        with blamed_on("env"):
            require_known_everywhere(file.env)
            env = probe(recipe_of(file).batch, needs_cost=file.cost_limit is not None)
        require_reported(file, env.reported)
        with blamed_on(f"algorithm {file.algorithm}"):
            declared.check_task(space.extremes, env.actions, env.constraint)
        require_flow_fits(file, env.constraint)
        defaults = _defaults(file, space, declared, env) if file.test_defaults else None
        code = code_digests(file)
        require_exported_code(file, file.code)

    wanted = file.trials or (space.size if file.search.sampler == "grid" else DEFAULT_TRIALS)
    return Plan(
        file=file,
        base_dir=base_dir,
        phase="train" if train_seeds else "tune",
        seeds={"train": train_seeds} if train_seeds else file.seeds.listed(),
        declared=declared,
        space=space,
        trials=int(min(wanted, space.size)),
        defaults=defaults,
        env=env,
        code=code,
        warnings=list(warnings_for(file, space, declared, env, searching=searching)),
    )


def _defaults(
    file: StudyFile, space: Space, declared: type[Params], env: Probe
) -> dict[str, Any] | None:
    """What the study would train if nothing were searched."""
    kept = {name: own for name, own in (file.params or {}).items() if name not in space.searched}
    try:
        given = given_params(file.model_copy(update={"params": kept}), declared, searching=False)
        untuned = parse_space(given, declared)
        check_study(file, untuned, declared, searching=False)
        declared.check_task(untuned.extremes, env.actions, env.constraint)
    except ValueError:
        return None
    return {name: untuned.fixed[name] for name in space.searched} or None


def recipe_of(file: StudyFile) -> Recipe:
    return Recipe(
        file.env, file.env_config, file.max_episode_steps, file.constraint, named_metrics(file)
    )


def require_exported_code(file: StudyFile, fields: Container[str]) -> None:
    """Raise if the user's files behind one of those fields are not the ones that `code` names."""
    for field, expected in file.code.items():
        named = file.references.get(field)
        if field in fields and not (named and user_code.digest(named) == expected):
            raise InputError(
                f"code.{field}: the files behind {named} have changed since this config was "
                "exported. Restore them, or delete `code` to use the new ones"
            )


def code_digests(file: StudyFile) -> dict[str, str]:
    """The fingerprints of the user's code as it is now, seen from the working directory."""
    digests = {field: user_code.digest(named) for field, named in file.references.items()}
    return {field: digest for field, digest in digests.items() if digest}
