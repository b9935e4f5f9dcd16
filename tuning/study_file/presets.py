"""Tuned configs that a study can start from. Each is a study file that fixes every parameter."""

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


def params_of(name: str, algorithm: str, declared: type[Params]) -> dict[str, Any]:
    """Raises unless the algorithm takes them all."""
    config = preset(name)
    if lacking := [own for own in config["params"] if own not in declared.model_fields]:
        raise InputError(
            f"preset: {name} is a config of {config['algorithm']}, and {algorithm} has no "
            f"{lacking[0]}"
        )
    return dict(config["params"])


def preset_params(file: StudyFile, declared: type[Params]) -> dict[str, Any]:
    """The preset's, with its annealing stretched to the study's last checkpoint."""
    if file.preset is None:
        return {}
    params = params_of(file.preset, file.algorithm, declared)
    if steps := params.get("anneal_steps"):
        tuned_for = preset(file.preset)["checkpoints"][-1]
        params["anneal_steps"] = steps * file.checkpoints[-1] // tuned_for
    return params
