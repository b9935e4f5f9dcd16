"""Text made from the parameter declarations: a new study file, and the rows that list them."""

import json
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from tightrope.algorithms.params import Params, RolloutParams
from tightrope.algorithms.registry import params_class
from tightrope.tuning.study_file import presets
from tightrope.tuning.study_file.messages import blamed_on
from tightrope.tuning.study_file.plan import DEFAULT_TRIALS
from tightrope.tuning.study_file.space import parse_space

BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}

TEMPLATE = """\
# Check it:  tightrope check {file}
# Run it:    tightrope run {file} --out runs/study
env: {env}    # see `tightrope list`; or any Gymnasium id; or my_env.py:make_env
env_config: {{}}    # keyword arguments for the environment
# constraint: {{type: ball, radius: 0.5}}    # limits the actions of an environment of your own
algorithm: {algorithm}
{scoring}
seeds: {{tune: 3, confirm: 5, test: 10}}    # to search, to choose and to report; counts or lists
trials: {trials}    # configs to try; raise it and run again to extend the study
search: {{sampler: gp, pruner: halving, seed: 0}}    # or tpe, random, grid; pruner: none
resources: {{cpu: 1, gpu: 0}}    # for each run of one config on one seed
# storage: s3://bucket/studies    # or a path that every node reaches; needed on a cluster
# mlflow: http://127.0.0.1:5000    # a server that mirrors the study; or set MLFLOW_TRACKING_URI

# A value is fixed. {{low, high, log}} and {{choices: [...]}} are searched, and `search` takes the
# default range. The rest keep the defaults shown.
params:
{params}
"""
FROM_A_PRESET = """\
# Check it:  tightrope check {file}
# Run it:    tightrope run {file} --out runs/study
preset: {preset}    # gives every key and parameter that is left out
{keys}
trials: {trials}

# The winner is tested against the preset's values. With no params, the preset alone is tested.
params:
{params}
"""
POLICY_SCORING = """\
{off}cost_limit: 25    # on the mean undiscounted cost of an episode; with none there is no limit
checkpoints: {checkpoints}    # environment steps at which each seed is scored
eval_episodes: 32    # episodes behind each score"""
FLOW_SCORING = """\
checkpoints: [750, 1500, 3000]    # gradient steps at which each seed is scored
objective: {maximize: flow_log_likelihood}    # or flow_harmonic_mean, of accuracy and recall"""


class ParamRow(NamedTuple):
    """One parameter, as text."""

    name: str
    default: str
    bounds: str
    search_range: str
    help: str


def param_rows(declared: type[Params]) -> Iterator[ParamRow]:
    """Every parameter, the algorithm's own before those that all algorithms share."""
    for name in sorted(declared.model_fields, key=lambda name: name in RolloutParams.model_fields):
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
        if iterations := _shrinks_after(declared, name):
            searched += f", lower beyond {iterations} iterations"
        default = _flow(field.get_default(call_default_factory=True))
        yield ParamRow(name, default, ", ".join(bounds), searched, field.description or "")


def new_study(
    *, file: str, env: str | None = None, algorithm: str | None = None, preset: str | None = None
) -> str:
    """A commented study file that searches the algorithm's default space."""
    tuned = presets.preset(preset) if preset else {}
    chosen = algorithm or tuned.get("algorithm", "pid_lagrangian_ppo")
    with blamed_on("--algorithm"):
        declared = params_class(chosen)
    values = presets.params_of(preset, chosen, declared) if preset else {}
    shared = {
        "file": shlex.quote(file),
        "trials": DEFAULT_TRIALS,
        "params": "\n".join(_param_lines(declared, values)),
    }
    if preset:
        given = {key: own for key, own in {"env": env, "algorithm": algorithm}.items() if own}
        keys = {key: own for key, own in tuned.items() if key != "params"} | given
        lines = (f"{'# ' * (key not in given)}{key}: {_flow(own)}" for key, own in keys.items())
        return FROM_A_PRESET.format(preset=preset, keys="\n".join(lines), **shared)
    controlled = "kp" in declared.model_fields
    env = env or ("SafeCartPole-v0" if controlled else "ConstrainedReacher-v0")
    scoring = FLOW_SCORING
    if issubclass(declared, RolloutParams):
        last = (1_000_000 if env.startswith("Safety") else 160_000) if controlled else 40_000
        checkpoints = f"[{last // 4:_}, {last // 2:_}, {last:_}]"
        scoring = POLICY_SCORING.format(off="" if controlled else "# ", checkpoints=checkpoints)
    return TEMPLATE.format(env=_flow(env), algorithm=_flow(chosen), scoring=scoring, **shared)


def _param_lines(declared: type[Params], tuned: dict[str, Any]) -> Iterator[str]:
    default_search = dict.fromkeys(declared.default_search(limited=True), "search")
    searched = parse_space(default_search, declared).searched
    for row in param_rows(declared):
        if row.name in searched:
            was = f"The preset has {_flow(tuned[row.name])}. " if row.name in tuned else ""
            written = _flow(searched[row.name].model_dump())
            value = "search" if _shrinks_after(declared, row.name) else written
            yield f"  {row.name}: {value}  # {was}{row.help}"
        else:
            value = _flow(tuned[row.name]) if row.name in tuned else row.default
            yield f"  # {row.name}: {value}  # {row.help}"


def _shrinks_after(declared: type[Params], name: str) -> int | None:
    return getattr(declared.search_range(name), "iterations", None)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(own)}" for key, own in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
