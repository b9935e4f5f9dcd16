"""Which parameters matter, and the plane of the gains."""

from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter, PercentFormatter

from tightrope.tuning.inference.importance import FEWEST_TRIALS, importance
from tightrope.tuning.report.drawing import (
    COLOURS,
    GREY,
    add_legend,
    label,
    new_axes,
)
from tightrope.tuning.report.page import Plot, Section
from tightrope.tuning.report.scatter import Leaders, scatter_trials
from tightrope.tuning.results.result import Result
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Score, Trial
from tightrope.tuning.study_file.space import Choices
from tightrope.tuning.wording import counted


def parameters(result: Result) -> Section:
    searched, rules = result.record.space.searched, result.record.rules
    boards = [rules.widest(result.trials, step) for step in reversed(rules.checkpoints)]
    most = max(len(board) for _, board in boards)
    if not searched or most < 2:
        return Section("Parameters", [])
    # The trials that pruning spares are alike, so they alone would hide what matters.
    broad = next(pair for pair in boards if len(pair[1]) >= 0.9 * most)
    enough = len(broad[1]) >= FEWEST_TRIALS
    plots = [_importance(result, *broad)] if enough else []
    planes = [
        (boards[0], rules.objective, rules.objective),
        (boards[0], "cost_regret", "cost-regret"),
    ]
    planes += [] if broad is boards[0] else [(broad, rules.objective, f"early-{rules.objective}")]
    for (shared, board), score, name in planes if {"kp", "ki"} & set(searched) else ():
        if known := [pair for pair in board if pair[1].metrics[score] is not None]:
            caption = (
                f"The Kp–Ki plane, coloured by {label(score)} {_where(shared)}. Brighter is better."
            )
            plots.append(Plot(f"gains-{name}", caption, _gains(result, known, score, shared)))
    few = f"Parameter importance needs {FEWEST_TRIALS} trials with scores at one checkpoint."
    return Section("Parameters", [None if enough else few, plots])


def _where(shared: Rules) -> str:
    return f"on {counted(len(shared.seeds), 'tune seed')} at {shared.checkpoints[-1]:,} steps"


def _gains(result: Result, known: Leaders, score: str, shared: Rules) -> Figure:
    figure, axes = new_axes("Kp", "Ki")

    def place(trial: Trial, mean: Score | None = None) -> tuple[float, float]:
        params = trial.params | result.record.space.fixed
        return params["kp"], params["ki"]

    everyone = np.array([place(trial) for trial in result.trials]).T
    for values, axis, scale in zip(
        everyone, (axes.xaxis, axes.yaxis), (axes.set_xscale, axes.set_yscale), strict=True
    ):
        smallest = values[values > 0].min(initial=np.inf)
        if values.max() > 20 * smallest:
            scale(
                **({"value": "log"} if values.all() else {"value": "symlog", "linthresh": smallest})
            )
            axis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
            if values.all() and values.max() < 1000 * smallest:
                axis.set_major_locator(LogLocator(subs=(1, 3)))
    shown = {trial.number for trial, _ in known}
    if stopped := [trial for trial in result.trials if trial.number not in shown]:
        dots = axes.scatter(
            *np.array([place(own) for own in stopped]).T, s=7, c=GREY, label="stopped"
        )
        dots.set_urls([f"#trial-{trial.number}" for trial in stopped])
    shades = [mean.metrics[score] for _, mean in known]
    palette = "viridis" if score == shared.objective else "viridis_r"
    colours = {"norm": Normalize(min(shades), max(shades)), "cmap": palette}
    scatter_trials(
        result,
        axes,
        known,
        place,
        lambda group, _: colours | {"c": [m.metrics[score] for _, m in group]},
    )
    figure.colorbar(
        next(own for own in axes.collections if own.get_array() is not None),
        label=f"{label(score)} at {shared.checkpoints[-1]:,} steps",
    )
    add_legend(figure)
    return figure


def _importance(result: Result, shared: Rules, scored: Leaders) -> Plot:
    rules, searched = result.record.rules, result.record.space.searched
    configs = [
        [
            own.choices.index(trial.params[name])
            if isinstance(own, Choices)
            else trial.params[name]
            for name, own in searched.items()
        ]
        for trial, _ in scored
    ]
    wanted = (rules.objective, "cost", "cost_regret")
    columns: dict[str, list[Any]] = {
        name: [mean.metrics.get(name) for _, mean in scored] for name in wanted
    }
    columns = {name: own for name, own in columns.items() if None not in own and np.ptp(own) > 0}
    figure, axes = new_axes(f"variance explained, {_where(shared)}", "")
    for index, (name, values) in enumerate(columns.items()):
        height = 0.8 / len(columns)
        places = np.arange(len(searched)) - 0.4 + (index + 0.5) * height
        shares = importance(configs, values)
        axes.barh(
            places,
            shares,
            height,
            color=COLOURS[index],
            label=f"{label(name)}, {shares.sum():.0%} in all",
        )
    axes.set_yticks(range(len(searched)), list(searched))
    axes.set(xlim=(0, 1), ylim=(len(searched) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure)
    caption = (
        f"Parameter importance, from {len(scored)} trials {_where(shared)}. Only what a random "
        "forest predicts for unseen trials is shared out, so short bars mean that noise dominates."
    )
    return Plot("importance", caption, figure)
