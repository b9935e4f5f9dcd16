"""The configs that trade return against safety during training."""

from dataclasses import replace

from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import Score, State


def over_the_limit(standings: Standings, number: int) -> tuple[str, Score] | None:
    """A phase before the test in which the config's mean cost broke the limit, and its means."""
    for phase, trial in standings.complete(number).items():
        rules = replace(standings.rules[phase], max_cost_regret=None)
        ((_, mean),) = rules.leaders([trial])
        if phase != "test" and not rules.feasible(mean):
            return phase, mean
    return None


def front(standings: Standings) -> list[int]:
    """The trials within the cost limit that no other beats on both return and cost regret.

    They are compared on the tune seeds, and listed from the least regret to the most return.
    """
    rules, confirmed = standings.rules[standings.first], standings.trials.get("confirm", {})
    points = sorted(
        (mean.metrics["cost_regret"], -rules.value(mean), trial.number)
        for trial, mean in rules.leaders(standings.tried)
        if mean.metrics.get("cost_regret") is not None
        and confirmed.get(trial.number, trial).state is not State.FAILED
        and not over_the_limit(standings, trial.number)
    )
    kept = points[:1]
    for point in points[1:]:
        if point[1] < kept[-1][1]:
            kept.append(point)
    return [number for _, _, number in kept]
