"""The `params` of a study, with what its other keys add to them."""

import json
from typing import Any

from tightrope.algorithms.flow.params import FlowOnlyParams, FlowSettings
from tightrope.algorithms.folders import find_part, read_part
from tightrope.algorithms.params import Params
from tightrope.envs import Constraint
from tightrope.envs.constraints.files import portable
from tightrope.envs.paths import user_path
from tightrope.tuning.errors import InputError
from tightrope.tuning.study_file.messages import blamed_on
from tightrope.tuning.study_file.presets import preset_params
from tightrope.tuning.study_file.schema import StudyFile
from tightrope.tuning.study_file.space import DEFAULT_RANGE


def given_params(file: StudyFile, declared: type[Params], *, searching: bool) -> dict[str, Any]:
    """Paths are relative to the working directory."""
    implied = {} if file.flow is None else _exported_flow(file, declared)
    if issubclass(declared, FlowOnlyParams):
        implied["flow_steps"] = file.checkpoints[-1]
    if file.params is None and file.preset is None:
        searched = declared.default_search(limited=file.cost_limit is not None) if searching else ()
        return dict.fromkeys(searched, DEFAULT_RANGE) | implied
    written = (file.params or {}).items()
    given = {name: own for name, own in written if own is not None or name not in implied}
    return preset_params(file, declared) | implied | given


def require_flow_fits(file: StudyFile, constraint: Constraint | None) -> None:
    """Raise if the export that `flow` names is of a flow onto another set."""
    if file.flow is None or constraint is None:
        return
    with blamed_on("flow"):
        exported = read_part(find_part(file.flow, "flow"), "flow")[0]["constraint"]
    for key, ours in json.loads(json.dumps(portable(constraint))).items():
        if exported[key] != ours:
            raise InputError(
                f"flow: {file.flow} is a flow onto another set: its {key} is {exported[key]}, and "
                f"this study's is {ours}. To reuse only its settings, copy them from its best.yaml"
            )


def _exported_flow(file: StudyFile, declared: type[Params]) -> dict[str, Any]:
    """The settings and the seed that give an export's flow again."""
    if "flow_seed" not in declared.model_fields:
        raise InputError(f"flow: {file.algorithm} takes no trained flow; flowpg_ddpg does")
    folder = user_path(file.flow or "")
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        params, seed = summary["params"], summary["policy"]["seed"]
        settings = {name: params[name] for name in FlowSettings.model_fields}
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(
            f"flow: {folder.resolve()} is not the export of a study with a flow. Give the --out "
            "folder of `tightrope export`"
        ) from None
    return settings | {"flow_seed": params.get("flow_seed", seed)}
