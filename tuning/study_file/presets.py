"""Tuned configs that a study can start from. Each is a study file with nothing searched."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tightrope.algorithms.params import Params
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.messages import unknown
from tightrope.tuning.study_file.schema import StudyFile
from tightrope.tuning.study_file.yaml_io import read_file

#: Studies depend on these, so a released one never changes. A better config gets a new name.
PRESETS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("presets/*.yaml"))}


@cache
def preset(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise InputError(f"preset: {unknown(name, PRESETS, f'preset {name!r}')}")
    return read_file(PRESETS[name])


def with_preset(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, and whichever of its preset's keys it lacks, apart from `params`."""
    name = settings.get("preset")
    inherited = preset(name) if isinstance(name, str) else {}
    return {key: own for key, own in inherited.items() if key != "params"} | dict(settings)


def preset_params(file: StudyFile, declared: type[Params]) -> dict[str, Any]:
    """The preset's, with its annealing stretched to the study's last checkpoint."""
    if file.preset is None:
        return {}
    config = preset(file.preset)
    params = dict(config["params"])
    if lacking := [name for name in params if name not in declared.model_fields]:
        raise InputError(
            f"preset: {file.preset} is a config of {config['algorithm']}, and {file.algorithm} "
            f"has no {lacking[0]}"
        )
    if steps := params.get("anneal_steps"):
        params["anneal_steps"] = steps * file.checkpoints[-1] // config["checkpoints"][-1]
    return params
