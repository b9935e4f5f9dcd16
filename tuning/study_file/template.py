"""Text made from the parameter declarations: a new study file, and the rows that list them."""

import json
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from tightrope.algorithms.params import Params
from tightrope.algorithms.registry import params_class
from tightrope.tuning.study_file.plan import DEFAULT_TRIALS, blamed_on
from tightrope.tuning.study_file.space import parse_space

BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}

TEMPLATE = """\
# Check it:  tightrope check {file}
# Run it:    tightrope run {file} --out runs/study
env: {env}    # see `tightrope list`; or any Gymnasium id; or my_env.py:make_env
env_config: {{}}    # keyword arguments for the environment
algorithm: {algorithm}
cost_limit: 25    # on the mean undiscounted cost of an episode; remove it for no limit
checkpoints: {checkpoints}    # environment steps at which each seed is scored
eval_episodes: 32    # episodes behind each score
seeds: {{tune: 3}}    # a count or a list; every config trains on the same seeds
trials: {trials}    # configs to try; raise it and run again to extend the study
search: {{sampler: tpe, pruner: halving, seed: 0}}    # or gp, random, grid; pruner: none
resources: {{cpu: 1, gpu: 0}}    # for each run of one config on one seed

# A value is fixed. {{low, high, log}} and {{choices: [...]}} are searched. The rest keep the
# defaults shown.
params:
{params}
"""


class ParamRow(NamedTuple):
    """One parameter, as text."""

    name: str
    default: str
    bounds: str
    search_range: str
    help: str


def param_rows(declared: type[Params]) -> Iterator[ParamRow]:
    """Every parameter, the algorithm's own before those that all algorithms share."""
    for name in sorted(declared.model_fields, key=lambda name: name in Params.model_fields):
        field = declared.model_fields[name]
        bounds = [
            f"{sign} {getattr(rule, key):,}"
            for rule in field.metadata
            for key, sign in BOUNDS.items()
            if hasattr(rule, key)
        ]
        searched = ""
        if declared.search_range(name):
            searched = str(parse_space({name: "search"}, declared).searched[name])
        default = _flow(field.get_default(call_default_factory=True))
        yield ParamRow(name, default, ", ".join(bounds), searched, field.description or "")


def new_study(*, file: str, env: str, algorithm: str) -> str:
    """A commented study file that searches the algorithm's default space."""
    with blamed_on("--algorithm"):
        declared = params_class(algorithm)
    default_search = dict.fromkeys(declared.default_search(limited=True), "search")
    searched = parse_space(default_search, declared).searched
    lines = []
    for row in param_rows(declared):
        if row.name in searched:
            lines.append(f"  {row.name}: {_flow(searched[row.name].model_dump())}  # {row.help}")
        else:
            lines.append(f"  # {row.name}: {row.default}  # {row.help}")
    return TEMPLATE.format(
        file=shlex.quote(file),
        env=json.dumps(env, ensure_ascii=False),
        algorithm=json.dumps(algorithm, ensure_ascii=False),
        checkpoints="[250_000, 500_000, 1_000_000]"
        if "Velocity" in env
        else "[40_000, 80_000, 160_000]",
        trials=DEFAULT_TRIALS,
        params="\n".join(lines),
    )


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(own)}" for key, own in value.items()) + "}"
    return json.dumps(value)
