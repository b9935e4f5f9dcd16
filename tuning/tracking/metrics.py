"""A trial's scores and training curves as MLflow's metrics, each a mean over seeds."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from mlflow.entities import Metric

from tightrope.tuning.record.record import Record
from tightrope.tuning.search.trials import Job, Score

CURVES = (
    *("return", "cost", "cost_regret", "lambda", "lambda_p", "lambda_i", "lambda_d"),
    *("violations", "violation_size", "saturation"),
)
#: The most points of a training curve between two checkpoints. The record keeps them all.
MAX_POINTS = 500


def checkpoint_metrics(
    record: Record, runs: Sequence[Job], step: int, mean: Score, prefix: str
) -> Iterator[Metric]:
    """The scores at a checkpoint and the training curves up to it."""
    stored = [record.details(job, step) for job in runs]
    when = int(1000 * max(stored_at for stored_at, _ in stored))
    for name, value in mean.metrics.items():
        # The totals of training are the ends of its curves.
        if value is not None and not name.startswith("train_"):
            yield Metric(prefix + name, value, when, step)
    curves = [details.curve for _, details in stored]
    stride = max(1, math.ceil(len(curves[0]) / MAX_POINTS))
    for start in range(0, len(curves[0]), stride):
        pieces = [curve[start : start + stride][::-1] for curve in curves]
        for name in CURVES:
            known = ([row[name] for row in own if row.get(name) is not None] for own in pieces)
            if latest := [values[0] for values in known if values]:
                yield Metric(f"{prefix}train/{name}", fmean(latest), when, pieces[0][0]["step"])
