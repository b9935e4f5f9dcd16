"""Whom the driver hires, blames and lets go, given what its workers say."""

from contextlib import ExitStack

import pytest

from made_up import GRID
from tightrope.tuning import InputError, Study
from tightrope.tuning.cluster.installation import installation
from tightrope.tuning.cluster.nodes import NodeGroup
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.running import dispatch, resources
from tightrope.tuning.running.driver import coordinator_for
from tightrope.tuning.running.messages import Idle, Leave, Machine, Report
from tightrope.tuning.running.states import SavedStates
from tightrope.tuning.search.trials import Job
from tightrope.tuning.storage.claim import claimed
from tightrope.tuning.watcher import Watcher

FIRST = Job("tune", 0, 0)


def capacity_on(monkeypatch, groups, **asked):
    monkeypatch.setattr(resources, "node_groups", lambda: [NodeGroup(*own) for own in groups])
    capacity = resources.Capacity(Study(GRID | {"resources": asked}).plan(), remote=True)
    capacity.live_nodes = lambda: {"steady"}
    return capacity


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """For 15 runs, on a cluster with room for 100."""
    plan = Study(GRID).plan()
    with ExitStack() as stack:
        record, store = stack.enter_context(claimed(plan, StudyFolder(tmp_path)))
        coordinator = coordinator_for(plan, record)
        dispatcher = dispatch.Dispatcher(
            coordinator,
            record,
            assign=lambda job: job,
            states=SavedStates(store),
            capacity=capacity_on(monkeypatch, [({"CPU": 4}, 25)]),
            watcher=Watcher(),
        )
        yield dispatcher, coordinator.standings


def start(dispatcher, node, **versions):
    assert dispatcher.hire("worker")
    return dispatcher.hear(
        "worker", Idle(Machine(node, node, [], "cpu", installation() | versions))
    )


def test_workers_are_asked_for_as_there_are_runs_but_nothing_is_proposed_before_they_are_up(driver):
    dispatcher, standings = driver
    assert sum(dispatcher.hire(str(number)) for number in range(100)) == 15
    assert not standings.tried


def test_lost_nodes_fail_no_trial_and_nor_do_crashes_with_progress_between(driver):
    dispatcher, standings = driver
    for node in ("spot-1", "spot-2", "spot-3", "steady", "spot-4", "steady"):
        assert start(dispatcher, node) == FIRST
        dispatcher.lose("worker", "")
    start(dispatcher, "steady")
    dispatcher.hear("worker", Report(100, saved=True))
    for _ in range(2):
        dispatcher.lose("worker", "")
        assert start(dispatcher, "steady") == FIRST
    dispatcher.lose("worker", "")
    assert "died 3 times" in standings.tried[0].failure.reason


def test_a_node_with_another_installation_gets_no_run(driver):
    dispatcher, standings = driver
    assert start(dispatcher, "old", mujoco="3.0") is None
    assert "node old has mujoco 3.0, and the driver" in str(dispatcher.error)
    assert not standings.tried


def test_workers_that_cannot_start_stop_the_study_and_fail_no_trial(driver):
    dispatcher, standings = driver
    while not dispatcher.over:
        dispatcher.hire("worker")
        dispatcher.lose("worker", "No module named 'tightrope'")
    assert str(dispatcher.error) == "the workers cannot start: No module named 'tightrope'"
    assert not standings.tried


def test_a_stop_waits_until_each_run_has_saved_and_an_idle_worker_is_let_go(driver, monkeypatch):
    dispatcher, _ = driver
    start(dispatcher, "steady")
    monkeypatch.setattr(dispatch, "IDLE_LIMIT", -1)
    dispatcher.stop()
    assert dispatcher.hear("worker", Report(100)) == Leave(save_first=True)
    assert not any([dispatcher.over, dispatcher.dismisses("worker"), dispatcher.hire("other")])
    dispatcher.hear("worker", Idle(None))
    assert dispatcher.over
    assert dispatcher.dismisses("worker")


@pytest.mark.parametrize(
    ("asked", "runs"),
    [
        ({}, 34),
        ({"gpu": 0.4}, 8),
        ({"gpu": 0.25, "cpu": 4}, 8),
        ({"gpu": 0.1}, 32),
        ({"max_concurrent": 3}, 3),
    ],
)
def test_shares_of_a_gpu_are_counted_on_each_gpu(monkeypatch, asked, runs):
    groups = [({"CPU": 2}, 1), ({"CPU": 16, "GPU": 2}, 2)]
    assert capacity_on(monkeypatch, groups, **asked).concurrent_runs == runs


def test_a_run_that_fits_no_one_node_is_refused(monkeypatch):
    with pytest.raises(InputError, match="no one node has both"):
        capacity_on(monkeypatch, [({"CPU": 8}, 1), ({"CPU": 2, "GPU": 1}, 4)], cpu=4, gpu=1)
