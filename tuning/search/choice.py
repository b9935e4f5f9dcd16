"""From the search's leaders to one winner. Nothing here is shown a test score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tightrope.tuning.inference.intervals import mean_interval
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Trial

#: If no finalist holds up on the confirm seeds the next ones are tried, this many times in all.
ROUNDS = 3


def surely_within(values: Mapping[str, Sequence[float]], bounds: Mapping[str, float]) -> bool:
    """Whether the whole interval on each bounded score is within its bound."""
    ends = {name: mean_interval(values[name], name)["high"] for name in bounds}
    return all(end is not None and end <= bounds[name] for name, end in ends.items())


def confident(trial: Trial, rules: Rules) -> bool:
    """Whether a feasible trial is so with confidence."""
    step = rules.checkpoints[-1]
    values = {name: trial.column(name, step, rules.seeds) for name in rules.bounds}
    return surely_within(values, rules.bounds)


def next_finalists(
    tuned: Iterable[Trial], tune: Rules, confirmed: Mapping[int, Trial], confirm: Rules, count: int
) -> list[Trial]:
    """The configs that have yet to be trained on the confirm seeds before one is chosen."""
    candidates = tune.feasible_leaders(tuned)
    for end in range(count, count * ROUNDS + 1, count):
        waiting = [trial for trial in candidates[:end] if trial.number not in confirmed]
        if waiting or confirm.winner(confirmed.values()):
            return waiting
    return []


def choose(finalists: Iterable[Trial], rules: Rules) -> Trial | None:
    """The best feasible finalist. Confidence goes first: in the cost, and then in the regret."""
    on_cost = replace(rules, max_cost_regret=None)
    return max(
        rules.feasible_leaders(finalists),
        key=lambda trial: (confident(trial, on_cost), confident(trial, rules)),
        default=None,
    )
