"""Studies on made-up scores: the real coordinator and record, with no training and no Ray."""

import numpy as np

from tightrope.tuning import Result, Study
from tightrope.tuning.archives import pack
from tightrope.tuning.record.details import Details
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.running.driver import coordinator_for
from tightrope.tuning.search.trials import Score
from tightrope.tuning.storage.claim import claimed, copy_for

GRID = {
    "env": "SafeCartPole-v0",
    "algorithm": "pid_lagrangian_ppo",
    "cost_limit": 25,
    "checkpoints": [4096, 16384],
    "params": {"kp": {"choices": [2, 3, 4, 5, 6]}},
    "search": {"sampler": "grid", "pruner": "none", "finalists": 3},
}


def made_up(out, outcome, *, stop_after=None, train=None, **settings):
    """`outcome(phase, params, seed)` gives a run's return, cost and regret, or None to fail it."""
    plan = Study(GRID | settings).plan(train_seeds=train)
    folder, count = StudyFolder(out), 0
    with claimed(plan, folder, copy_for(plan, folder)) as (record, _):
        coordinator = coordinator_for(plan, record)
        while count != stop_after and (job := coordinator.next_job()):
            found = outcome(job.phase, plan.space.fixed | coordinator.trial(job).params, job.seed)
            if found is None:
                coordinator.fail(job, "=it <i>diverged</i>")
            else:
                step = plan.file.checkpoints[len(coordinator.scored(job))]
                score = Score(
                    dict(zip(("return", "cost", "cost_regret"), found, strict=True)), step
                )
                last = step == plan.file.checkpoints[-1]
                policy = pack({"policy.json": repr(job).encode()}) if last else None
                record.add_score(job, step, score, _details(score), policy)
                coordinator.report(job, step, score)
            coordinator.release(job)
            count += 1
    return Result(out)


def _details(score):
    """Episodes within 2 of the score."""
    metrics = score.metrics
    episodes = {
        name: (metrics[name] + np.linspace(-2, 2, 5)).tolist() for name in ("return", "cost")
    }
    steps = (score.steps_trained - 100, score.steps_trained)
    return Details(episodes, episodes, [metrics | {"step": n, "lambda": 1.0} for n in steps])
