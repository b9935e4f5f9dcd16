"""Time one of Tightrope's algorithms, with the same input and output as the peers.

The argument is a JSON object with `algorithm`, `env`, `seed`, `steps` and any training settings.
The output also has `floor_seconds`: what the same physics steps and matrix products cost alone.
"""

import json
import resource
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from floors import in_physics, product_seconds
from threadpoolctl import threadpool_limits

from tightrope.algorithms.flow.params import FlowSettings
from tightrope.algorithms.flow.quality import Exam
from tightrope.algorithms.flow.training import FlowTrainer
from tightrope.algorithms.registry import algorithm_class
from tightrope.envs import make_vec

FLOWS = Path(__file__).parents[2] / "build" / "flows"


def products_of_a_step(config: Any, sizes: Any) -> float:
    """PPO needs a third network only for a cost. DDPG's leave out a flow and a second critic."""
    size = config.minibatch_size
    if hasattr(config, "epochs"):
        networks = 2 if config.cost_limit is None else 3
        return networks * product_seconds(sizes, size) * config.epochs / size
    update = product_seconds(sizes.actor, size, 2, 1) + product_seconds(sizes.critic, size, 3, 2)
    return update * config.updates_per_step


def train_policy(name: str, env: str, seed: int, steps: int, **settings: Any) -> dict[str, Any]:
    """Train through RLlib's `train()`, timing only the loop after any warm-up."""
    config = algorithm_class(name).get_default_config().environment(env).debugging(seed=seed)
    if name == "flowpg_ddpg":
        settings["flow_cache"] = str(FLOWS)
    algorithm, curve = config.training(**settings).build_algo(), []
    while algorithm.steps_trained < getattr(config, "warmup_steps", 0):
        algorithm.train()
    agent, warm = algorithm.get_module().agent, algorithm.steps_trained
    cpu_seconds, on_the_clock, products = 0.0, 0.0, []
    with in_physics(algorithm) as physics:
        while algorithm.steps_trained < warm + steps:
            start, clock = time.process_time(), time.perf_counter()
            algorithm.train()
            cpu_seconds += time.process_time() - start
            on_the_clock += time.perf_counter() - clock
            curve.append({key: algorithm.progress[key] for key in ("step", "return", "cost")})
            # A machine's speed drifts, so the two take turns.
            products.append(products_of_a_step(config, agent.networks.sizes))
    steps = algorithm.steps_trained - warm
    # The stopwatch also runs while the process waits for a core.
    floor = physics[0] * cpu_seconds / on_the_clock + fmean(products) * steps
    found = {"steps": steps, "cpu_seconds": cpu_seconds, "floor_seconds": floor}
    if name == "flowpg_ddpg":
        found["flow_accuracy"] = Exam.of(agent.constraint, 1).scores(agent.flow)["flow_accuracy"]
    return found | {"curve": curve}


def train_flow(env: str, seed: int, steps: int, **settings: Any) -> dict[str, Any]:
    own = FlowSettings(flow_steps=steps, **settings)
    trainer = FlowTrainer(make_vec(env, 1).task.constraint, own, seed)
    cpu_seconds, couplings = 0.0, []
    for part in range(1, 11):
        start = time.process_time()
        trainer.train(steps * part // 10)
        cpu_seconds += time.process_time() - start
        couplings.append(product_seconds(trainer.flow.couplings.sizes, own.flow_minibatch_size))
    floor = fmean(couplings) * own.flow_couplings * steps
    return {"steps": steps, "cpu_seconds": cpu_seconds, "floor_seconds": floor}


def main(algorithm: str, **settings: Any) -> None:
    with threadpool_limits(1):
        found = (
            train_flow(**settings) if algorithm == "flow" else train_policy(algorithm, **settings)
        )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(json.dumps(found | {"megabytes": megabytes}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
