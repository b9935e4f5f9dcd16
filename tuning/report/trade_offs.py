"""Return against cost and against regret, with the front."""

from tightrope.tuning.report.drawing import (
    COLOURS,
    GREY,
    add_legend,
    label,
    mark_bound,
    new_axes,
)
from tightrope.tuning.report.page import Block, Plot, Section
from tightrope.tuning.report.scatter import Leaders, scatter_trials
from tightrope.tuning.results.result import Result
from tightrope.tuning.results.tables import leaders_table
from tightrope.tuning.search.trials import Score, Trial


def trade_offs(result: Result) -> Section:
    rules = result.record.rules
    leaders, front = rules.leaders(result.trials), result.front
    if len(leaders) < 2 or not rules.plays:
        return Section("Trade-offs", [])
    aim = label(rules.objective)
    caption = f"The {aim} against the cost, for each complete trial."
    plots = [_against(result, leaders, "cost", caption)]
    known = [pair for pair in leaders if pair[1].metrics["cost_regret"] is not None]
    on_front = sorted((p for p in known if p[0].number in front), key=lambda p: rules.value(p[1]))
    if known:
        caption = f"The {aim} against the cost regret. The line joins the front, if there is one."
        plots.append(_against(result, known, "cost_regret", caption, on_front))
    listed: list[Block] = (
        [
            "The front holds the configs within the cost limit that no other beats on both "
            f"{aim} and regret. `tightrope export --trial N` takes any of them.",
            leaders_table(on_front, rules, result.standings),
        ]
        if on_front
        else []
    )
    about = "Means over the tune seeds at the last checkpoint. Click a point for its trial."
    return Section("Trade-offs", [about, plots, *listed])


def _against(
    result: Result, leaders: Leaders, score: str, caption: str, front: Leaders = ()
) -> Plot:
    rules = result.record.rules
    figure, axes = new_axes(score, rules.objective)

    def place(trial: Trial, mean: Score) -> tuple[float, float]:
        return mean.metrics[score], rules.value(mean)

    if front:
        x, y = zip(*(place(*pair) for pair in front), strict=True)
        axes.step(x, y, where="post", color=COLOURS[2], linewidth=1.2, label="front", zorder=1)
    scatter_trials(
        result,
        axes,
        leaders,
        place,
        lambda group, feasible: {"c": COLOURS[0] if feasible else GREY},
    )
    mark_bound(axes.axvline, rules.bounds.get(score), "limit" if score == "cost" else "bound")
    add_legend(figure)
    return Plot(f"{rules.objective}-against-{score}".replace("_", "-"), caption, figure)
