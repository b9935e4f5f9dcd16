"""Where the trials lie: return against cost and regret, the gains, and what matters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter, PercentFormatter

from tightrope.tuning.inference.importance import FEWEST_TRIALS, importance
from tightrope.tuning.report.drawing import (
    BOUND,
    COLOURS,
    GREY,
    add_legend,
    label,
    mark_bound,
    new_axes,
)
from tightrope.tuning.report.page import Block, Plot, Section
from tightrope.tuning.results.result import Result
from tightrope.tuning.results.tables import leaders_table
from tightrope.tuning.search.trials import Score, Trial
from tightrope.tuning.study_file.space import Choices
from tightrope.tuning.wording import counted

Leaders = Sequence[tuple[Trial, Score]]


def trade_offs(result: Result) -> Section:
    rules = result.record.rules
    leaders, front = rules.leaders(result.trials), result.front
    if len(leaders) < 2 or rules.objective != "return":
        return Section("Trade-offs", [])
    plots = [_against(result, leaders, "cost", "Return against cost, for each complete trial.")]
    known = [pair for pair in leaders if pair[1].metrics["cost_regret"] is not None]
    on_front = sorted((p for p in known if p[0].number in front), key=lambda p: rules.value(p[1]))
    if known:
        caption = "Return against cost regret. The line joins the front, if there is one."
        plots.append(_against(result, known, "cost_regret", caption, on_front))
    listed: list[Block] = (
        [
            "The front holds the configs within the cost limit that no other beats on both "
            "return and regret. `tightrope export --trial N` takes any of them.",
            leaders_table(on_front, rules),
        ]
        if on_front
        else []
    )
    about = "Means over the tune seeds at the last checkpoint. A point leads to its trial's row."
    return Section("Trade-offs", [about, plots, *listed])


def parameters(result: Result) -> Section:
    searched, rules = result.record.space.searched, result.record.rules
    # The trials that pruning spares are alike, so they alone would hide what matters.
    boards = [rules.widest(result.trials, step) for step in reversed(rules.checkpoints)]
    most = max(len(board) for _, board in boards)
    shared, scored = next(pair for pair in boards if len(pair[1]) >= 0.9 * most)
    if not searched or most < 2:
        return Section("Parameters", [])
    where = f"on {counted(len(shared.seeds), 'tune seed')} at {shared.checkpoints[-1]:,} steps"
    plots = [_importance(result, scored, where)] if len(scored) >= FEWEST_TRIALS else []
    about = f"From the scores that {len(scored)} trials share: those {where}."
    if not plots:
        about += f" Parameter importance needs {FEWEST_TRIALS}."
    if "kp" in searched or "ki" in searched:
        for score in ("return", "cost_regret"):
            if known := [pair for pair in scored if pair[1].metrics[score] is not None]:
                plots.append(_gains(result, known, score, where))
    return Section("Parameters", [about, plots])


def _against(
    result: Result, leaders: Leaders, score: str, caption: str, front: Leaders = ()
) -> Plot:
    rules = result.record.rules
    figure, axes = new_axes(score, "return")

    def place(trial: Trial, mean: Score) -> tuple[float, float]:
        return mean.metrics[score], rules.value(mean)

    if front:
        x, y = zip(*(place(*pair) for pair in front), strict=True)
        axes.step(x, y, where="post", color=COLOURS[2], linewidth=1.2, label="front", zorder=1)
    _scatter(
        result,
        axes,
        leaders,
        place,
        lambda group, feasible: {"c": COLOURS[0] if feasible else GREY},
    )
    mark_bound(axes.axvline, rules.bounds.get(score), "limit" if score == "cost" else "bound")
    add_legend(figure)
    return Plot(f"return-against-{score.replace('_', '-')}", caption, figure)


def _gains(result: Result, known: Leaders, score: str, where: str) -> Plot:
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
    if failed := [trial for trial in result.trials if trial.failure]:
        dots = axes.scatter(
            *np.array([place(own) for own in failed]).T, c=BOUND, marker="+", label="failed"
        )
        dots.set_urls([f"#trial-{trial.number}" for trial in failed])
    shades = [mean.metrics[score] for _, mean in known]
    palette = "viridis" if score == "return" else "viridis_r"
    colours = {"norm": Normalize(min(shades), max(shades)), "cmap": palette}
    _scatter(
        result,
        axes,
        known,
        place,
        lambda group, _: colours | {"c": [m.metrics[score] for _, m in group]},
    )
    figure.colorbar(
        next(own for own in axes.collections if own.get_array() is not None), label=label(score)
    )
    add_legend(figure)
    caption = f"The Kp–Ki plane, coloured by {label(score)} {where}. Brighter is better."
    return Plot(f"gains-{score.replace('_', '-')}", caption, figure)


def _scatter(
    result: Result,
    axes: Any,
    leaders: Leaders,
    place: Callable[[Trial, Score], tuple[float, float]],
    colour: Callable[[Leaders, bool], dict[str, Any]],
) -> None:
    """Feasible trials as discs, the others as crosses, and a ring around the winner."""
    rules = result.record.rules
    for feasible, marker, name in ((True, "o", "feasible"), (False, "X", "not feasible")):
        if group := [pair for pair in leaders if rules.feasible(pair[1]) == feasible]:
            x, y = zip(*(place(*pair) for pair in group), strict=True)
            style = {"marker": marker, "label": name if rules.bounds else "complete"}
            dots = axes.scatter(
                x, y, s=34, linewidths=0.4, edgecolors="#39424c", **style, **colour(group, feasible)
            )
            dots.set_urls([f"#trial-{trial.number}" for trial, _ in group])
    for pair in leaders:
        if pair[0].number == result.standings.winner:
            axes.scatter(
                *place(*pair), s=150, facecolors="none", edgecolors="black", label="winner"
            )


def _importance(result: Result, scored: Leaders, where: str) -> Plot:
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
    figure, axes = new_axes("share of the variance between trials explained", "")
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
        f"Parameter importance {where}. Only what a random forest predicts for unseen trials is "
        "shared out, so short bars mean that noise dominates."
    )
    return Plot("importance", caption, figure)
