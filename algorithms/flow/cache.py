"""Trains each flow once, however many runs and processes ask for it."""

import hashlib
import json
from pathlib import Path

from filelock import FileLock

from tightrope.algorithms.flow.files import read_flow, save_flow
from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.flow.params import FlowSettings, kind_for
from tightrope.algorithms.flow.training import ON_CPU, FlowTrainer
from tightrope.algorithms.maths.arrays import Array
from tightrope.envs import Constraint


def trained_flow(
    constraint: Constraint,
    settings: FlowSettings,
    seed: int,
    *,
    cache: str | None = None,
    reference: Array = ON_CPU,
) -> Flow:
    """A finished flow, on NumPy. Whoever finds the folder `cache` without it trains it there."""

    def train() -> Flow:
        trainer = FlowTrainer(constraint, settings, seed, reference)
        trainer.train(settings.flow_steps)
        return trainer.flow.on(ON_CPU)

    if cache is None:
        return train()
    folder = Path(cache) / _key(constraint, settings, seed)
    folder.mkdir(parents=True, exist_ok=True)
    # The system frees the lock if its holder dies, and the next in line then trains the flow.
    with FileLock(folder / ".lock"):
        if not (folder / "flow.json").exists():
            save_flow(train(), folder)
    return read_flow(folder, constraint)


def _key(constraint: Constraint, settings: FlowSettings, seed: int) -> str:
    deciding = {name: getattr(settings, name) for name in FlowSettings.model_fields}
    deciding["flow_type"] = kind_for(constraint, settings.flow_type)
    if deciding["flow_type"] == "gauge":
        del deciding["flow_softening"]
    code = {name: text.hex() for name, text in constraint.code.items()}
    text = json.dumps([constraint.description, code, deciding, seed], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]
