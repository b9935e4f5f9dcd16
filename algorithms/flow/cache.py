"""Trains each flow once, however many runs and processes ask for it."""

import hashlib
import io
import json

import numpy as np

from tightrope.algorithms.flow.files import put_together, taken_apart
from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.flow.params import FlowSettings, kind_for
from tightrope.algorithms.flow.training import ON_CPU, FlowTrainer
from tightrope.algorithms.maths.arrays import Array
from tightrope.algorithms.stores import open_store
from tightrope.envs import Constraint


def trained_flow(
    constraint: Constraint,
    settings: FlowSettings,
    seed: int,
    *,
    cache: str | None = None,
    reference: Array = ON_CPU,
) -> Flow:
    """A finished flow, on NumPy. Whoever finds the store `cache` without it trains it there."""

    def train() -> Flow:
        trainer = FlowTrainer(constraint, settings, seed, reference)
        trainer.train(settings.flow_steps)
        return trainer.flow.on(ON_CPU)

    if cache is None:
        return train()
    store, key = open_store(cache), f"{_key(constraint, settings, seed)}.npz"
    with store.lock(key):
        # Two machines may both train it. GPUs round differently, so all use the first one stored.
        while (packed := store.get(key)) is None:
            store.create(key, _packed(train()))
    arrays = dict(np.load(io.BytesIO(packed)))
    return put_together(json.loads(arrays.pop("description").item()), arrays, constraint)


def _packed(flow: Flow) -> bytes:
    description, arrays = taken_apart(flow)
    np.savez(
        file := io.BytesIO(), allow_pickle=False, description=json.dumps(description), **arrays
    )
    return file.getvalue()


def _key(constraint: Constraint, settings: FlowSettings, seed: int) -> str:
    deciding = {name: getattr(settings, name) for name in FlowSettings.model_fields}
    deciding["flow_type"] = kind_for(constraint, settings.flow_type)
    if deciding["flow_type"] == "gauge":
        del deciding["flow_softening"]
    code = {name: text.hex() for name, text in constraint.code.items()}
    text = json.dumps([constraint.description, code, deciding, seed], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]
