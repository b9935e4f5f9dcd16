"""The search's rules, on made-up scores and without Ray."""

import copy
import random
from dataclasses import replace
from statistics import median

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.proposals import draw
from tightrope.tuning.search.pruning import Rung, cohorts, rungs
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.recent import recent_scores
from tightrope.tuning.search.searcher import RANDOM_TRIALS, Searcher
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import DEFAULTS, Failure, Score, State, Trial
from tightrope.tuning.study_file.schema import SearchSettings
from tightrope.tuning.study_file.space import Choices, Range, Space

LINE = Space({}, {"x": Range(low=0.0, high=1.0)})
LADDER = [Rung(1, 10), Rung(1, 40), Rung(2, 40)]
RULES = Rules(seeds=[0, 1], checkpoints=[10, 20, 40], cost_limit=25)


def score(mean_return, cost, regret, step, **recent):
    return Score({"return": mean_return, "cost": cost, "cost_regret": regret} | recent, step)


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
    ("checkpoints", "seeds", "expected"),
    [
        ([10], 1, []),
        ([30, 40], 3, [(1, 40)]),
        ([10, 20, 40], 1, [(1, 10)]),
        (range(5, 105, 5), 3, [(1, 20), (1, 100)]),
    ],
)
def test_the_first_seed_is_judged_early_on_and_at_the_end(checkpoints, seeds, expected):
    assert rungs(checkpoints, seeds) == expected


@given(st.sets(st.integers(5, 200), min_size=1, max_size=4), st.integers(1, 4))
def test_cohorts_cover_the_trials_and_complete_enough_finalists(sizes, finalists):
    found = list(cohorts(sorted(sizes), finalists, LADDER))
    assert [number for own in found for number in own.numbers] == list(range(max(sizes)))
    assert sum(own.places[1] for own in found if own.numbers.stop <= min(sizes)) >= finalists
    assert all(len(own.numbers) >= own.places[0] >= own.places[1] >= 1 for own in found)


def test_recent_scores_are_those_of_the_second_half():
    curve = [{"step": n, "episodes": n != 7, "return": n, "cost": 2 * n} for n in range(1, 9)]
    assert recent_scores(curve) == pytest.approx({"recent_return": 19 / 3, "recent_cost": 38 / 3})
    assert set(recent_scores([{"step": 1, "episodes": 0}]).values()) == {None}


def searcher_for(space=LINE, trials=12, pruned=False, **search):
    return Searcher(space, SearchSettings(**search), RULES, trials, LADDER[:2] if pruned else [])


def searched(sampler, seed=0, count=30):
    """Return is x and cost is 50·x, so the best feasible x is 0.5."""
    searcher, trials = searcher_for(sampler=sampler, seed=seed), []
    for number in range(count):
        params = searcher.propose(trials)
        trials.append(trial(number, params["x"], [50 * params["x"]] * 2, params=params))
    return [own.params["x"] for own in trials]


@pytest.mark.parametrize(("sampler", "within"), [("tpe", 0.18), ("gp", 0.14)])
def test_the_sampler_closes_in_on_the_limit_and_not_on_the_most_return(sampler, within):
    late = searched(sampler)[RANDOM_TRIALS:]
    # Random search gives 0.25, and a sampler that ignores the limit nearly 0.5.
    assert median(abs(x - 0.5) for x in late) < within
    assert max(x for x in late if x <= 0.5) > 0.47


@pytest.mark.parametrize("sampler", ["tpe", "gp"])
def test_the_search_seed_decides_the_proposals(sampler):
    assert searched(sampler, count=8) == searched(sampler, count=8) != searched(sampler, 1, count=8)


@pytest.mark.parametrize("sampler", ["tpe", "gp"])
def test_the_sampler_avoids_where_trials_failed(sampler):
    trials = [trial(n, n, [0, 0], params={"x": n / 10}) for n in range(5)]
    for n in range(5, 12):
        trials.append(Trial(n, {"x": n / 11}, State.FAILED, failure=Failure(0, 10, "diverged")))
    proposed = [searcher_for(sampler=sampler, seed=seed).propose(trials) for seed in range(10)]
    assert max(own["x"] for own in proposed) < 0.5


@pytest.mark.parametrize("sampler", ["grid", "tpe", "gp", "random"])
def test_a_finite_space_is_covered_without_repeats(sampler):
    hidden, lambdas = Choices(choices=[[8], [8, 8], []]), Choices(choices=[None, 0.5, 1.0, 2.0])
    space, trials = Space({}, {"hidden": hidden, "fixed_lambda": lambdas}), []
    for number in range(12):
        params = searcher_for(space, sampler=sampler).propose(trials)
        trials.append(trial(number, number, [0, 0], params=params))
    expected = [{"hidden": h, "fixed_lambda": f} for h in hidden.choices for f in lambdas.choices]
    assert sorted((own.params for own in trials), key=str) == sorted(expected, key=str)


def test_drawn_configs_fill_their_ranges():
    ranges = {"n": Range(low=1, high=3), "lr": Range(low=1e-4, high=1.0, log=True)}
    drawn = draw(Space({}, ranges), 0, 3000)
    assert np.bincount([own["n"] for own in drawn]) == pytest.approx([0, 1000, 1000, 1000], rel=0.1)
    assert median(own["lr"] for own in drawn) == pytest.approx(1e-2, rel=0.3)


class Ledger:
    def __init__(self):
        self.ended, self.choices = [], []

    def add_trial(self, phase, trial):
        assert not trial.scores

    def promote(self, trial):
        assert trial.promoted_to in LADDER[1:]

    def end_trial(self, phase, trial):
        self.ended.append((phase, trial.number))

    def add_choice(self, choice):
        self.choices.append(choice)


def standings_for(**later):
    rules = {"tune": RULES} | {name: replace(RULES, seeds=own) for name, own in later.items()}
    return Standings(rules, {name: {} for name in rules})


def finish(searcher, outcome, standings=None):
    """`outcome(x, seed, step)` is a run's return and cost, or None if it fails."""
    coordinator = Coordinator(
        standings or standings_for(), searcher=searcher, defaults=None, ledger=Ledger()
    )
    while job := coordinator.next_job():
        step = RULES.checkpoints[len(coordinator.scored(job))]
        if found := outcome(coordinator.trial(job).params["x"], job.seed, step):
            coordinator.report(job, step, score(*found, 0, step))
        else:
            coordinator.fail(job, "diverged")
        coordinator.release(job)
    return coordinator


def grid_of(count, **search):
    space = Space({}, {"x": Choices(choices=[n / count for n in range(count)])})
    return searcher_for(space, count, pruned=True, sampler="grid", **search)


def winning_x(coordinator):
    return coordinator.standings.tried[coordinator.standings.winner].params["x"]


@pytest.mark.parametrize("seed", range(5))
def test_without_noise_pruning_keeps_the_best_feasible_config(seed):
    coordinator = finish(grid_of(10, seed=seed), lambda x, _, step: (x * step, 55 * x))
    assert winning_x(coordinator) == 0.4


def test_a_search_whose_trials_hold_up_trains_the_planned_steps():
    coordinator = finish(grid_of(10, finalists=3), lambda x, _, step: (x * step, 10 * x))
    planned = coordinator.search.cohorts[0].steps(coordinator.search.ladder)
    assert coordinator.standings.steps_trained["tune"] == planned == 340


def test_configs_whose_cost_rises_before_it_falls_are_not_lost():
    def outcome(x, seed, step):
        return x * step, (20 + 30 * x if step == 10 else 10 * x)

    found = [
        winning_x(finish(searcher_for(trials=32, pruned=True, seed=n), outcome)) for n in range(5)
    ]
    # At the first rung, only an x under 0.17 is feasible.
    assert min(found) > 0.9


@pytest.mark.parametrize("sampler", ["tpe", "gp"])
def test_the_sampler_does_not_follow_the_return_while_costs_climb(sampler):
    def proposals(recent_share):
        trials = []
        for number, x in enumerate(np.linspace(0, 1, 6)):
            cost = 10 + 400 * x**2
            early = score(x, cost, 0, 10, recent_cost=recent_share * cost)
            trials.append(Trial(number, {"x": x}, State.RUNNING, {10: {0: early}}))
        searchers = (searcher_for(pruned=True, sampler=sampler, seed=n) for n in range(5))
        return median(own.propose(trials)["x"] for own in searchers)

    assert proposals(0.25) < 0.5 < proposals(1.5)


@pytest.mark.parametrize("second_seed", [None, (1, 90)], ids=["fails", "is over the limit"])
def test_a_trial_that_does_not_hold_up_frees_its_place(second_seed):
    def outcome(x, seed, step):
        return second_seed if seed and x > 0.8 else (x, 0)

    assert winning_x(finish(grid_of(8, finalists=1), outcome)) in (0.625, 0.75)


def test_a_limit_of_zero_is_approached_and_not_fled():
    rules, found = replace(RULES, cost_limit=0), []
    for seed in range(5):
        searcher = replace(searcher_for(trials=24, pruned=True, seed=seed), rules=rules)
        standings = Standings({"tune": rules}, {"tune": {}})
        found.append(winning_x(finish(searcher, lambda x, *_: (x, max(0, x - 0.5)), standings)))
    assert 0.3 < median(found) <= max(found) <= 0.5


def test_the_search_leaves_a_region_that_fails_late():
    def outcome(x, seed, step):
        return None if x > 0.5 and step == 40 else (x, 0)

    found = [finish(searcher_for(trials=24, pruned=True, seed=n), outcome) for n in range(4)]
    later = [own.state for search in found for own in search.standings.tried[12:]]
    # A search that is blind to failures loses nearly all of these.
    assert later.count(State.FAILED) < len(later) / 5
    assert min(map(winning_x, found)) > 0.3


def test_a_stop_before_a_trial_is_marked_complete_does_not_get_it_pruned():
    searcher = grid_of(8, finalists=1)
    standings = finish(searcher, lambda x, *_: (x, 0)).standings
    winner = standings.winner
    for own in standings.tried:
        own.state = State.RUNNING
    assert finish(searcher, None, standings).standings.winner == winner > 0


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 12), st.booleans())
def test_any_order_of_reports_failures_and_restarts_ends_with_every_trial_once(seed, slots, pruned):
    rng, ledger, reported = random.Random(seed), Ledger(), []
    searcher = searcher_for(trials=25, pruned=pruned, sampler="random", seed=seed)
    options = {"searcher": searcher, "defaults": {"x": 2}, "ledger": ledger}
    coordinator = Coordinator(standings_for(confirm=[5, 6], test=[7, 8]), **options)
    while not coordinator.finished:
        if rng.random() < 0.03:
            coordinator = Coordinator(copy.deepcopy(coordinator.standings), **options)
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

    standings = coordinator.standings
    entered = [(phase, number) for phase, trials in standings.trials.items() for number in trials]
    assert sorted(ledger.ended) == sorted(entered)
    assert (len(standings.tried), len(set(reported))) == (25, len(reported))
    assert ledger.choices == [(25, standings.winner)]
    assert set(standings.trials["test"]) - {DEFAULTS} == {standings.winner} - {None}
    for own in standings.tried:
        assert (own.state is State.FAILED) == (own.failure is not None)
        if own.state is State.COMPLETE:
            assert list(own.means(RULES.seeds)) == RULES.checkpoints
        if own.state is State.PRUNED:
            assert (own.seeds_used(RULES.seeds), max(own.scores)) in [([0], 10), ([0], 40)]


def test_the_study_gives_up_only_if_the_first_trials_all_fail():
    assert len(finish(searcher_for(pruned=True), lambda *_: None).standings.tried) == 5
    grid = grid_of(16)
    first = grid.propose([])["x"]
    coordinator = finish(grid, lambda x, *_: (1, 0) if x == first else None)
    assert (len(coordinator.standings.tried), winning_x(coordinator)) == (16, first)
