"""Confirm, test and the verdict, on made-up scores in real study folders."""

import pytest

from made_up import made_up
from tightrope.tuning import InputError, NothingFeasibleError, Result
from tightrope.tuning.results.statements import cautions
from tightrope.tuning.search.trials import DEFAULTS

EVERY_KP = {"kp": {"low": 2, "high": 6}}


def by_kp(**costs):
    """Return rises with kp. Each phase may give some values of kp another cost for each seed."""

    def outcome(phase, params, seed):
        given = costs.get(phase, {}).get(params["kp"], [10])
        cost = given[seed % len(given)]
        return None if cost is None else (100 * params["kp"] - (phase != "tune") * 7, cost, 0)

    return outcome


def trained(result, phase):
    return {row["params"]["kp"] for row in result.rows() if row["phase"] == phase}


def test_the_best_are_confirmed_and_the_winner_is_tested_beside_the_defaults(tmp_path):
    result = made_up(tmp_path, by_kp(tune={6: [26]}, test={5: [8, 12], 1: [40]}))
    assert (trained(result, "confirm"), trained(result, "test")) == ({3, 4, 5}, {5, 1})
    seeds = result.table().groupby("phase")["seed"].unique().map(list).to_dict()
    assert seeds == result.record.file.seeds.listed()
    summary = result.summary()
    assert (summary["verdict"], summary["phase"], summary["seeds_over_limit"]) == (
        "safe",
        "test",
        0,
    )
    assert (summary["return"]["mean"], summary["drop"]["return"]["mean"]) == (493, 7)
    assert (result.best.scores["return"], result.best.verdict) == (493, "safe")
    defaults = summary["defaults"]
    assert (defaults["verdict"], defaults["seeds_over_limit"]) == ("unsafe", 10)
    assert defaults["difference"]["cost"]["mean"] == -30
    assert defaults["difference"]["probability_of_improvement"]["mean"] == 1
    assert summary["steps_trained"] == {
        "tune": 15 * 16384,
        "confirm": 15 * 16384,
        "test": 20 * 16384,
    }
    assert not list(cautions(summary))


@pytest.mark.parametrize(
    ("confirm", "winner", "finalists"),
    [
        ({6: [26]}, 5, {4, 5, 6}),
        ({6: [0, 40]}, 5, {4, 5, 6}),
        ({6: [0, 40], 5: [0, 40], 4: [0, 40]}, 6, {4, 5, 6}),
        ({6: [0, 0, None]}, 5, {4, 5, 6}),
        ({6: [26], 5: [None], 4: [26]}, 3, {2, 3, 4, 5, 6}),
    ],
    ids=["over", "in doubt", "all in doubt", "diverged", "none holds"],
)
def test_the_confirm_seeds_choose_and_prefer_confidence(tmp_path, confirm, winner, finalists):
    result = made_up(tmp_path, by_kp(confirm=confirm), seeds={"test": 0})
    assert (result.best.params["kp"], trained(result, "confirm")) == (winner, finalists)
    assert (result.best.phase, result.best.verdict) == ("confirm", "undecided")


def test_doubt_about_every_regret_does_not_undo_confidence_in_a_cost(tmp_path):
    def outcome(phase, params, seed):
        swing = seed % 2 * (phase == "confirm")
        return params["kp"], 40 * swing * (params["kp"] == 6), 4 * swing

    assert made_up(tmp_path, outcome, objective={"max_cost_regret": 2}).best.params["kp"] == 5


def test_the_regret_bound_is_confirmed_too(tmp_path):
    def outcome(phase, params, seed):
        return params["kp"], 0, params["kp"] - 2 * (phase == "tune") + (phase == "test")

    summary = made_up(tmp_path, outcome, objective={"max_cost_regret": 4}).summary()
    assert (summary["params"]["kp"], summary["verdict"]) == (4, "safe")
    assert "over its bound of 4" in next(cautions(summary))


@pytest.mark.parametrize(("phase", "message"), [("tune", "no config"), ("confirm", "no finalist")])
def test_with_nothing_feasible_there_is_no_winner_to_test(tmp_path, phase, message):
    result = made_up(tmp_path, by_kp(**{phase: {kp: [30] for kp in range(7)}}))
    with pytest.raises(NothingFeasibleError, match=message):
        result.summary()
    assert trained(result, "test") <= {1}


def test_a_fixed_config_gets_its_verdict_even_if_it_is_unsafe(tmp_path):
    result = made_up(tmp_path, lambda *_: (1, 30, 0), params={})
    assert result.evidence(0)[-1].verdict == "unsafe"
    assert list(result.standings.trials["test"]) == [0]
    with pytest.raises(NothingFeasibleError):
        result.summary()


def test_a_fixed_config_that_diverges_on_any_seed_gets_no_verdict(tmp_path):
    result = made_up(tmp_path, lambda _, own, seed: None if seed == 1002 else (1, 1, 0), params={})
    assert (result.evidence(0)[-1].verdict, result.standings.trials["test"]) == ("undecided", {})


@pytest.mark.parametrize(("costs", "verdict"), [([90, 91], "unsafe"), ([0, 0, None], "undecided")])
def test_test_seeds_report_and_never_change_the_choice(tmp_path, costs, verdict):
    summary = made_up(tmp_path, by_kp(test={6: costs})).summary()
    assert (summary["params"]["kp"], summary["verdict"]) == (6, verdict)
    if None in costs:
        assert (summary["phase"], summary["drop"]) == ("confirm", None)
        assert "failed on test seed 2000" in next(cautions(summary))


@pytest.mark.parametrize("sampler", ["tpe", "gp"])
def test_old_test_results_do_not_steer_an_extension(tmp_path, sampler):
    found = []
    for tested in (0, 90):

        def outcome(phase, params, seed, tested=tested):
            return (tested, tested, 0) if phase == "test" else (params["kp"], params["kp"], 0)

        settings = {"params": EVERY_KP, "search": {"sampler": sampler}, "seeds": {"test": 2}}
        first = made_up(tmp_path / str(tested), outcome, trials=5, **settings)
        extended = made_up(tmp_path / str(tested), outcome, trials=13, **settings)
        assert all(row in extended.rows() for row in first.rows())
        found.append([row for row in extended.rows() if row["phase"] != "test"])
        found[-1].append(extended.best.trial)
    assert found[0] == found[1]


def test_an_extension_keeps_its_answer_until_it_has_another_and_says_so(tmp_path):
    first = made_up(tmp_path, by_kp(), trials=1).best
    assert made_up(tmp_path, by_kp(), stop_after=26).best == first
    extended = made_up(tmp_path, by_kp()).summary()
    assert first.params["kp"] < extended["params"]["kp"] == 6
    assert extended["also_tested"] == [first.trial]
    assert "also tested 1 other winner" in next(cautions(extended))


def test_a_stop_at_any_point_resumes_to_the_same_study(tmp_path):
    def outcome(phase, params, seed):
        return params["kp"] + seed % 3, 3 * params["kp"] + seed % 2, 0

    settings = {"params": EVERY_KP, "search": {}, "trials": 6, "seeds": {"confirm": 2, "test": 2}}
    whole, stops = made_up(tmp_path / "whole", outcome, **settings), 0
    while not (
        part := made_up(tmp_path / "part", outcome, stop_after=3, **settings)
    ).standings.finished(6):
        stops += 1
        assert part.standings.winner is None or not part.summary()["finished"]
    assert stops > 8
    assert part.rows() == whole.rows()
    assert part.trials == whole.trials
    assert {trial.promoted_to for trial in part.trials} == {(0, 0), (1, 16384), (3, 16384)}


@pytest.mark.parametrize(
    ("confirm", "seed"), [([22, 24.9, 30, 5, 5], 1000), ([24, 24.9, 30, 24, 24], 0)]
)
def test_the_policy_is_the_best_that_is_surely_feasible_and_never_a_test_seeds(
    tmp_path, confirm, seed
):
    def outcome(phase, params, seed):
        cost = {"tune": 20, "confirm": confirm[seed % 5], "test": 22.5}[phase]
        return cost, cost, 0

    # Every episode is within 2 of its run's mean, which leaves an interval of ± 2.
    result = made_up(tmp_path, outcome, params={}, cost_limit=25.5)
    assert result.summary()["policy"]["seed"] == seed


def test_any_trial_of_the_front_can_be_taken(tmp_path):
    scores = {2: (5, 0, 0), 3: (4, 0, 1), 4: (7, 0, 2), 5: (8, 0, 9), 6: (9, 30, 3)}
    result = made_up(
        tmp_path,
        lambda phase, params, seed: scores.get(params["kp"], (0, 0, 0)),
        objective={"max_cost_regret": 5},
    )
    number = {trial.params["kp"]: trial.number for trial in result.trials}
    assert (result.front, result.best.trial) == ([number[2], number[4], number[5]], number[4])
    other = result.summary(trial=number[5])
    assert (other["phase"], other["verdict"], other["also_tested"]) == ("tune", "undecided", [])
    with pytest.raises(NothingFeasibleError, match="cost of 30 on the tune seeds"):
        result.summary(trial=number[6])
    for missing in (DEFAULTS, 5):
        with pytest.raises(InputError, match=f"no trial {missing}"):
            result.summary(trial=missing)


def test_defaults_that_do_not_fit_the_study_are_left_out(tmp_path):
    params = {"batch_size": {"choices": [100, 200]}}
    result = made_up(tmp_path, lambda *_: (1, 1, 0), params=params, checkpoints=[1000])
    assert (result.summary()["defaults"], result.best.verdict) == (None, "safe")


def test_the_defaults_can_be_tested_after_the_study_has_finished(tmp_path):
    assert trained(made_up(tmp_path, by_kp(), test_defaults=False), "test") == {6}
    assert trained(made_up(tmp_path, by_kp(), stop_after=0), "test") == {6}
    assert DEFAULTS in Result(tmp_path).standings.trials["test"]
    assert trained(made_up(tmp_path, by_kp()), "test") == {6, 1}
