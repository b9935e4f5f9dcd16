"""Trials as points, each of which leads to its row in the report."""

from collections.abc import Callable, Sequence
from typing import Any

from tightrope.tuning.results.result import Result
from tightrope.tuning.search.trials import Score, Trial

Leaders = Sequence[tuple[Trial, Score]]


def scatter_trials(
    result: Result,
    axes: Any,
    leaders: Leaders,
    place: Callable[[Trial, Score], tuple[float, float]],
    colour: Callable[[Leaders, bool], dict[str, Any]],
) -> None:
    """A marker for each standing, and a ring around the winner."""
    rules, winner = result.record.rules, result.standings.winner

    def standing(trial: Trial, mean: Score) -> str:
        feasible = "refuted" if result.standings.refuted(trial.number) else "feasible"
        return feasible if rules.feasible(mean) else "not feasible"

    for name, marker in (("feasible", "o"), ("refuted", "v"), ("not feasible", "X")):
        if group := [pair for pair in leaders if standing(*pair) == name]:
            x, y = zip(*(place(*pair) for pair in group), strict=True)
            style = {"marker": marker, "label": name if rules.bounds else "trial"}
            style |= colour(group, name == "feasible")
            dots = axes.scatter(x, y, s=34, linewidths=0.4, edgecolors="#39424c", **style)
            dots.set_urls([f"#trial-{trial.number}" for trial, _ in group])
    for pair in leaders:
        if pair[0].number == winner:
            axes.scatter(
                *place(*pair), s=150, facecolors="none", edgecolors="black", label="winner"
            )
