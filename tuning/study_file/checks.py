"""What is wrong, or worth a warning, only in the combination of a study's parts."""

from collections.abc import Iterator

from tightrope.algorithms.params import Params, RolloutParams
from tightrope.algorithms.policy.edges import Edges
from tightrope.envs.batching.angles import angles_of
from tightrope.envs.probe import Probe
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.metrics import check_names
from tightrope.tuning.study_file.schema import StudyFile
from tightrope.tuning.study_file.space import Choices, Space

MAX_GRID = 100_000


def check_study(file: StudyFile, space: Space, declared: type[Params], *, searching: bool) -> None:
    check_names(file, declared)
    if space.searched and not searching:
        raise InputError(
            f"params.{next(iter(space.searched))}: train needs one value for each parameter. Fix "
            "it with --set, or train the best.yaml that export writes"
        )
    (_check_rollouts if issubclass(declared, RolloutParams) else _check_flow_alone)(file, space)
    if file.search.sampler == "grid":
        for name, dimension in space.searched.items():
            if not isinstance(dimension, Choices):
                raise InputError(f"params.{name}: search.sampler grid needs choices, not a range")
        if space.size > MAX_GRID:
            raise InputError(f"params: a grid of {space.size:,} configs is more than {MAX_GRID:,}")


def _check_rollouts(file: StudyFile, space: Space) -> None:
    batch, first = max(space.extremes("batch_size")), file.checkpoints[0]
    if batch > first:
        raise InputError(
            f"params.batch_size: a batch of {batch:,} steps is larger than the first of the "
            f"checkpoints ({first:,}), so an untrained policy would be scored there"
        )


def _check_flow_alone(file: StudyFile, space: Space) -> None:
    if file.cost_limit is not None:
        raise InputError("cost_limit: a flow alone plays no episodes, so it has no cost. Remove it")
    steps, last = max(space.extremes("flow_steps")), file.checkpoints[-1]
    if steps > last:
        raise InputError(
            f"params.flow_steps: {steps:,} is past the last of the checkpoints ({last:,}), so an "
            "unfinished flow would be scored. Remove it to train until that checkpoint"
        )


def warnings_for(
    file: StudyFile, space: Space, declared: type[Params], env: Probe, *, searching: bool
) -> Iterator[str]:
    if issubclass(declared, RolloutParams):
        yield from _about_the_environment(env)
    if searching and file.trials and space.size < file.trials:
        yield f"params allows {space.size} different configs, so there are {space.size} trials"
    limited = file.cost_limit is not None
    for reason, idle in declared.without_effect(space.extremes, env.constraint, limited=limited):
        if names := [name for name in space.searched if name in idle]:
            yield f"{reason}, searching {', '.join(names)} changes nothing"
    if "heading" in space.searched and not angles_of(env.actions):
        yield "the environment declares no angular_actions, so searching heading changes nothing"
    sharpened = "sharpen" in declared.model_fields and any(space.extremes("sharpen"))
    if sharpened and not Edges.of(env.observations, 1):
        yield "no entry of the observation has finite bounds, so sharpen changes nothing"
    if "anneal_steps" in declared.model_fields:
        last = file.checkpoints[-1]
        if (steps := min(own or last for own in space.extremes("anneal_steps"))) < last:
            yield (
                f"anneal_steps ({steps:,}) is before the last checkpoint ({last:,}), so the "
                "learning rate is 0 from there on"
            )
    if "warmup_steps" in declared.model_fields:
        warmup, first = max(space.extremes("warmup_steps")), file.checkpoints[0]
        if warmup >= first:
            yield (
                f"warmup_steps ({warmup:,}) lasts past the first checkpoint ({first:,}), so an "
                "untrained policy is scored there"
            )


def _about_the_environment(env: Probe) -> Iterator[str]:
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
