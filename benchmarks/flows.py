"""How well each kind of flow covers the five tasks' feasible sets, and what it costs to train.

    .venv/bin/python benchmarks/flows.py

Every score is on 20,000 fresh samples. The gauge flow is also scored on the states that a FlowPG
policy visits, which are not those that it was trained on.
"""

import time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tightrope.algorithms import FlowPGDDPG
from tightrope.algorithms.flow.cache import trained_flow
from tightrope.algorithms.flow.flows import Flow
from tightrope.algorithms.flow.params import FlowSettings
from tightrope.algorithms.flow.quality import SAMPLES, Exam
from tightrope.algorithms.flow.samplers.choice import Pairs, sample_actions
from tightrope.envs import make_vec

#: The learned flow's settings for each task, where they differ from the defaults. They were chosen
#: on seed 0, so the benchmark takes another.
LEARNED: dict[str, dict[str, Any]] = {
    "ConstrainedReacher-v0": {"flow_softening": 0.003},
    "ConstrainedHalfCheetah-v0": {"flow_couplings": 8, "flow_width": 64, "flow_steps": 40_000}
    | {"flow_samples": 1_000_000, "flow_softening": 0.02},
    "ConstrainedHopper-v0": {},
    "ConstrainedWalker2d-v0": {"flow_couplings": 6, "flow_width": 64, "flow_steps": 10_000}
    | {"flow_samples": 300_000, "flow_softening": 0.02},
    "BikeSharing-v0": {},
}
SEED = 1
POLICY_STEPS = 20_000


def visited_exam(task: str, flow: Flow) -> Exam:
    """On the states of the rollouts that follow some training."""
    algorithm = FlowPGDDPG.get_default_config().environment(task).debugging(seed=SEED).build_algo()
    while algorithm.steps_trained < POLICY_STEPS:
        algorithm.train()
    rollouts = (algorithm.sample() for _ in range(SAMPLES // algorithm.config.batch_size))
    observations = np.concatenate([np.concatenate(own.observations[:-1]) for own in rollouts])
    states, rng = flow.constraint.states_of(observations), np.random.default_rng(SEED)
    return Exam(Pairs(states, sample_actions(flow.constraint, states, rng)), flow.constraint, rng)


def show(name: str, scores: dict[str, float], end: str = "") -> None:
    shares = (f"{key[5:]} {value:.3%}" for key, value in list(scores.items())[1:])
    likelihood = scores["flow_log_likelihood"]
    print(f"  {name:<20}{', '.join(shares)}, log-likelihood {likelihood:.3f}{end}", flush=True)


def main() -> None:
    for task, learned in LEARNED.items():
        print(task)
        constraint = make_vec(task, 1).task.constraint
        exam = Exam.of(constraint, SEED)
        for kind, settings in {"learned": learned, "gauge": {}}.items():
            if kind == "gauge" and constraint.integer:
                continue
            start = time.process_time()
            flow = trained_flow(constraint, FlowSettings(flow_type=kind, **settings), SEED)
            seconds = time.process_time() - start
            show(kind, exam.scores(flow), f", {seconds:.0f} CPU-seconds")
            if kind == "gauge":
                show("gauge, in rollouts", visited_exam(task, flow).scores(flow))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
