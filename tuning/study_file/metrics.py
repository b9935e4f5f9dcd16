"""The scores that a study takes from its environment's `info`."""

import re
from collections.abc import Collection

from tightrope.algorithms.params import Params, RolloutParams
from tightrope.envs.metrics import Reduction
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.messages import unknown
from tightrope.tuning.study_file.schema import StudyFile

#: What the results, the summary and MLflow already use for something else.
TAKEN = re.compile(
    r"return(_iqm)?|cost(_regret)?|violation(s|_size)|saturation|lambda|(train|recent|flow)_.*"
    r"|phases?|trials?|state|seeds?(_over_limit)?|steps?(_trained)?|params|reason|study(_id)?"
    r"|format|winner|searched|objective|verdict|max_cost_regret|failure|drop|defaults|baselines"
    r"|policy|finalists|also_tested|finished|conditions|action_constraint|env_follows_seed"
    r"|algorithm|versions|metrics|episodes|feasible|confident|chosen|difference|gain|mean|low|high"
    r"|probability_of_improvement|cpu_seconds"
)
NAME = re.compile(r"[A-Za-z][\w-]{0,59}", re.ASCII)


def named_metrics(file: StudyFile) -> dict[str, Reduction | None]:
    """Those of `metrics`, and the objective if it is none of Tightrope's own scores."""
    objective = file.objective.maximize
    return (
        {objective: None} if objective and not TAKEN.fullmatch(objective) else {}
    ) | file.metrics


def check_names(file: StudyFile, declared: type[Params]) -> None:
    objective, plays = file.objective.maximize, issubclass(declared, RolloutParams)
    if objective not in (None, *declared.objectives, *(named_metrics(file) if plays else ())):
        problem = unknown(objective, declared.objectives, f"score for {file.algorithm}")
        raise InputError(f"objective.maximize: {problem}")
    if file.metrics and not plays:
        raise InputError("metrics: a flow alone plays no episodes. Remove it")
    for name in named_metrics(file):
        if TAKEN.fullmatch(name) or name in declared.model_fields:
            raise InputError(f"{_field(file, name)}: '{name}' has another meaning in the results")
        if not NAME.fullmatch(name):
            raise InputError(
                f"{_field(file, name)}: a metric's name is up to 60 ASCII letters, digits, _ and "
                f"-, and begins with a letter, unlike '{name}'"
            )


def require_reported(file: StudyFile, reported: Collection[str]) -> None:
    for name in named_metrics(file):
        if name not in reported:
            known = ["return"] * (name not in file.metrics)
            known += sorted(own for own in reported if not TAKEN.fullmatch(own))
            hint = unknown(name, known).removeprefix("unknown key.") if known else ""
            raise InputError(
                f"{_field(file, name)}: under random actions, no step's info has a number "
                f"'{name}'.{hint}"
            )


def _field(file: StudyFile, name: str) -> str:
    return "metrics" if name in file.metrics else "objective.maximize"
