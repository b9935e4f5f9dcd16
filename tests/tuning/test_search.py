"""The search's rules, on made-up scores and without Ray."""

import copy
import random
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.proposals import RANDOM_TRIALS, propose
from tightrope.tuning.search.pruning import rungs, should_prune
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Score, State, Trial
from tightrope.tuning.study_file.schema import SearchSettings
from tightrope.tuning.study_file.space import Choices, Range, Space

RULES = Rules(seeds=[0, 1], checkpoints=[10, 20, 40], cost_limit=25)


def score(mean_return, cost, regret, step):
    return Score({"return": mean_return, "cost": cost, "cost_regret": regret}, step)


def trial(number, mean_return, costs, state=State.COMPLETE, step=40, regret=0.0, params=None):
    scores = {seed: score(mean_return, cost, regret, step) for seed, cost in enumerate(costs)}
    return Trial(number, params or {}, state, {step: scores})


def test_feasible_configs_rank_first_by_return_and_the_rest_by_excess():
    trials = [
        trial(0, 900, [90, 90]),
        trial(1, 100, [0, 0]),
        trial(2, 10, [26, 26]),
        trial(3, 200, [0, 50]),
        trial(4, 999, [0, 0], State.PRUNED),
        trial(5, 999, [0, 0], State.FAILED),
        trial(6, 999, [0], State.RUNNING),
    ]
    assert [own.number for own, _ in RULES.leaders(trials)] == [3, 1, 2, 0]
    assert RULES.winner(trials).number == 3
    assert RULES.winner([trials[0], *trials[4:]]) is None


def test_a_regret_bound_is_a_second_constraint():
    rules = Rules([0], [40], cost_limit=25, max_cost_regret=2)
    trials = [trial(0, 9, [0], regret=3), trial(1, 8, [0], regret=None), trial(2, 1, [0], regret=2)]
    assert rules.winner(trials).number == 2


@pytest.mark.parametrize(
    ("checkpoints", "expected"),
    [([10], []), ([30, 40], []), ([10, 20, 40], [10, 20]), (range(5, 105, 5), [10, 25, 50])],
)
def test_rungs_are_checkpoints_at_most_half_way_to_the_next(checkpoints, expected):
    assert rungs(checkpoints) == expected


@pytest.mark.parametrize(
    ("mean_return", "cost", "pruned"),
    [(35, 0, False), (15, 0, True), (35, 60, True), (50, 60, False)],
)
def test_the_worse_half_is_pruned_unless_it_earns_most(mean_return, cost, pruned):
    peers = [trial(n, 10 * (n + 1), [0, 0], step=10) for n in range(4)]
    # Neither a later checkpoint nor an incomplete set of seeds may be compared.
    others = [trial(4, 999, [0, 0]), *(trial(n, 999, [0], State.RUNNING, 10) for n in (5, 6, 7))]
    own = trial(8, mean_return, [cost, cost], State.RUNNING, step=10)
    assert should_prune(own, 10, [*peers, *others, own], RULES) == pruned


def searched(sampler, seed=0, count=30):
    """Return is x and cost is 50·x, so the best feasible x is 0.5."""
    space, trials = Space({}, {"x": Range(low=0.0, high=1.0)}), []
    for number in range(count):
        params = propose(space, SearchSettings(sampler=sampler, seed=seed), trials, RULES)
        trials.append(trial(number, params["x"], [50 * params["x"]] * 2, params=params))
    return [own.params["x"] for own in trials]


@pytest.mark.parametrize(("sampler", "count"), [("tpe", 40), ("gp", 14)])
def test_the_sampler_closes_in_on_the_limit_and_not_on_the_most_return(sampler, count):
    late = searched(sampler, count=count)[RANDOM_TRIALS:]
    # Random search gives 0.25, and a sampler that ignores the limit nearly 0.5.
    assert median(abs(x - 0.5) for x in late) < 0.15


def test_the_search_seed_decides_the_proposals():
    assert searched("tpe", count=12) == searched("tpe", count=12) != searched("tpe", 1, count=12)


@pytest.mark.parametrize("state", [State.PRUNED, State.FAILED])
def test_the_sampler_avoids_where_trials_were_stopped(state):
    space = Space({}, {"x": Range(low=0.0, high=1.0)})
    stopped = [trial(n, 999, [0, 0], state, 10, params={"x": 0.6 + n / 25}) for n in range(10)]
    over = [trial(10 + n, 1, [30 + n, 30], params={"x": 0.1 + n / 25}) for n in range(5)]
    settings = [SearchSettings(seed=seed) for seed in range(10)]
    assert max(propose(space, own, stopped + over, RULES)["x"] for own in settings) < 0.6


@pytest.mark.parametrize("sampler", ["grid", "tpe", "random"])
def test_a_finite_space_is_covered_without_repeats(sampler):
    hidden, lambdas = Choices(choices=[[8], [8, 8], []]), Choices(choices=[None, 0.5, 1.0, 2.0])
    space, trials = Space({}, {"hidden": hidden, "fixed_lambda": lambdas}), []
    for number in range(12):
        params = propose(space, SearchSettings(sampler=sampler), trials, RULES)
        trials.append(trial(number, number, [0, 0], params=params))
    expected = [{"hidden": h, "fixed_lambda": f} for h in hidden.choices for f in lambdas.choices]
    assert sorted((own.params for own in trials), key=str) == sorted(expected, key=str)


class Ledger:
    def __init__(self):
        self.ended = []

    def add_trial(self, trial):
        assert not trial.scores

    def end_trial(self, trial):
        self.ended.append(trial.number)


def coordinator_for(trials, ledger, can_pause=True):
    return Coordinator(
        trials,
        wanted=12,
        rules=RULES,
        rungs=[10, 20],
        can_pause=can_pause,
        propose=lambda earlier: {"x": len(earlier)},
        ledger=ledger,
    )


@given(st.integers(0, 10**6), st.integers(1, 6), st.booleans())
def test_any_order_of_reports_failures_and_restarts_ends_with_every_trial_once(
    seed, slots, can_pause
):
    rng, ledger, reported = random.Random(seed), Ledger(), []
    coordinator = coordinator_for([], ledger, can_pause)
    while not coordinator.finished:
        if rng.random() < 0.03:
            coordinator = coordinator_for(copy.deepcopy(coordinator.trials), ledger, can_pause)
            continue
        while len(coordinator.active) < slots and coordinator.next_job():
            pass
        job = rng.choice(sorted(coordinator.active))
        if job.trial > 0 and job.trial % 5 == 0 and rng.random() < 0.3:
            coordinator.fail(job, "diverged")
        else:
            step = RULES.checkpoints[len(coordinator.scored(job))]
            reported.append((job, step))
            coordinator.report(job, step, score(rng.random(), 40 * rng.random(), 0, step))
        if not coordinator.may_go_on(job):
            coordinator.release(job)

    assert sorted(ledger.ended) == list(range(12))
    assert len(set(reported)) == len(reported)
    for own in coordinator.trials:
        assert (own.state is State.FAILED) == (own.failure is not None)
        if own.state is State.COMPLETE:
            assert list(own.means(RULES.seeds)) == RULES.checkpoints
        if own.state is State.PRUNED and can_pause:
            assert own.number >= 4
            assert list(own.means(RULES.seeds)) == sorted(own.scores) != RULES.checkpoints


def test_the_study_gives_up_only_if_the_first_trials_all_fail():
    for earlier, created in [([], 5), ([trial(0, 1, [0, 0])], 12)]:
        coordinator = coordinator_for(earlier, Ledger())
        while job := coordinator.next_job():
            coordinator.fail(job, "broken")
            coordinator.release(job)
        assert (len(coordinator.trials), coordinator.gave_up) == (created, created == 5)


def test_a_resumed_trial_is_not_judged_again_at_a_rung_that_it_passed():
    trials = [trial(n, 100, [0, 0], State.PRUNED, step=10) for n in range(4)]
    trials.append(trial(4, 1, [0, 0], State.RUNNING, step=10))
    assert coordinator_for(trials, Ledger()).next_job() == (4, 0)
