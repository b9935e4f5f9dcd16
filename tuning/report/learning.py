"""Scores against training steps, with bands over the seeds."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tightrope.tuning.inference.intervals import HARMS, mean_bounds
from tightrope.tuning.report.drawing import (
    add_legend,
    draw_intervals,
    label,
    line_style,
    mark_bound,
    new_axes,
)
from tightrope.tuning.report.page import Plot
from tightrope.tuning.results.evidence import Evidence
from tightrope.tuning.results.statements import flow_headline

#: A longer curve is averaged down to this many points.
MAX_POINTS = 200
CAPTIONS = {
    "return": "Return. Lines follow the training episodes; points are the checkpoints' scores.",
    "cost": "Cost of an episode, in training and at the checkpoints.",
    "lambda": "λ, the weight that the controller gives the cost.",
    "cost_regret": "Cost regret: the mean excess over the limit in all the training so far.",
    "saturation": "The share of the actor's outputs at which its tanh is saturated.",
}


def learning_plots(configs: Mapping[str, Evidence]) -> list[Plot]:
    """One plot for each score, with a line for each config."""
    rules = next(iter(configs.values())).rules
    curves = {name: _curves(own) for name, own in configs.items()}
    metrics = (name for own in configs.values() for name in own.rules.metrics)
    plays, plots = rules.plays, []
    for score in (
        dict.fromkeys(("return", *metrics, *CAPTIONS)) if plays else flow_headline(rules.objective)
    ):
        if score == "lambda" and rules.cost_limit is None:
            continue
        if score == "cost" and all(
            own.costless and not any(curve["cost"].any() for curve in curves[name])
            for name, own in configs.items()
        ):
            continue
        figure, axes = new_axes("environment steps" if plays else "gradient steps", score)
        for index, (name, own) in enumerate(configs.items()):
            # Matplotlib leaves a label that starts with an underscore out of the legend.
            style = line_style(index) | {"label": f"\u200b{name}"}
            drawn = _draw_curve(axes, curves[name], score, style)
            if score in own.names and not (drawn and score == "cost_regret"):
                _draw_scores(
                    axes, own, score, style | ({"label": "", "linestyle": ""} if drawn else {})
                )
        if axes.has_data():
            bound = rules.bounds.get(score)
            if all(own.rules.bounds.get(score) == bound for own in configs.values()):
                mark_bound(axes.axhline, bound, "limit" if score == "cost" else "bound")
            axes.set_xlim(left=0)
            if score in (*HARMS, "lambda", "saturation") and min(_lows(axes)) >= 0:
                axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
            add_legend(figure)
            caption = CAPTIONS.get(score, f"The {label(score)} at each checkpoint.")
            plots.append(Plot(score.replace("_", "-"), caption, figure))
    return plots


def _curves(own: Evidence) -> list[pd.DataFrame]:
    """An iteration in which no episode ended keeps the values of the one before."""
    stored = own.record.curves(own.phase, own.trial.number).values()
    return [pd.DataFrame(curve, dtype=float).ffill() for curve in stored]


def _draw_curve(axes: Any, curves: list[pd.DataFrame], score: str, style: dict[str, Any]) -> bool:
    if not all(score in curve for curve in curves):
        return False
    table = pd.concat([curves[0]["step"], *(curve[score] for curve in curves)], axis=1).dropna()
    if table.empty:
        return False
    binned = table.groupby(np.arange(len(table)) // math.ceil(len(table) / MAX_POINTS)).mean()
    steps, values = binned.to_numpy()[:, 0], binned.to_numpy()[:, 1:]
    axes.plot(steps, values.mean(axis=1), linewidth=1.4, **style)
    if len(curves) > 1:
        low, high = mean_bounds(values, harm=score in HARMS)
        axes.fill_between(steps, low, high, color=style["color"], alpha=0.17, linewidth=0)
    return True


def _draw_scores(axes: Any, own: Evidence, score: str, style: dict[str, Any]) -> None:
    known = {step: found for step in own.rules.checkpoints if (found := own.interval(score, step))}
    draw_intervals(axes, known, markerfacecolor="white", zorder=3, **style)


def _lows(axes: Any) -> list[float]:
    return [min(line.get_ydata()) for line in axes.lines]
