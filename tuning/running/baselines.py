"""The return of a task's untrained policies, to show a study's scores beside."""

from tightrope.algorithms.policy.evaluation import evaluate
from tightrope.envs import TASKS
from tightrope.tuning.study_file.plan import Plan, recipe_of


def baseline_returns(plan: Plan) -> dict[str, list[float]]:
    """By name, the mean return on each seed's evaluation episodes, phase after phase."""
    file = plan.file
    rules = TASKS[file.env].baselines if plan.plays and file.env in TASKS else {}
    batch, episodes = recipe_of(file).batch, file.eval_episodes
    return {
        name: [
            float(evaluate(rule, batch, seed=seed, episodes=episodes).returns.mean())
            for seeds in plan.seeds.values()
            for seed in seeds
        ]
        for name, rule in rules.items()
    }
