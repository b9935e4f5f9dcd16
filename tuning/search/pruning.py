"""Successive halving that knows the constraint."""

from collections.abc import Sequence

from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import State, Trial

#: The first trials always finish, so that later ones have something to be compared with.
PROTECTED_TRIALS = 4
MAX_RUNGS = 3


def rungs(checkpoints: Sequence[int]) -> list[int]:
    """Where a trial may be pruned: checkpoints that each come at most half-way to the next."""
    chosen = [checkpoints[-1]]
    for step in reversed(checkpoints):
        if 2 * step <= chosen[0] and len(chosen) <= MAX_RUNGS:
            chosen.insert(0, step)
    return chosen[:-1]


def should_prune(trial: Trial, step: int, trials: Sequence[Trial], rules: Rules) -> bool:
    """Whether `trial` is in the worse half of those that all seeds have brought to `step`.

    Cost often rises with return before the controller pulls it down. So a trial is spared, whatever
    its cost, while it earns more than every trial ranked above it.
    """
    own = trial.mean(step, rules.seeds)
    peers = [
        mean
        for peer in trials
        if peer is not trial
        and peer.state is not State.FAILED
        and (mean := peer.mean(step, rules.seeds))
    ]
    if own is None or len(peers) < PROTECTED_TRIALS - 1:
        return False
    ahead = [peer for peer in peers if rules.order(peer) < rules.order(own)]
    outearned = any(rules.value(peer) >= rules.value(own) for peer in ahead)
    return outearned and 2 * len(ahead) > len(peers)
