"""The scores of a task's untrained policies, to show a study's beside."""

from tightrope.algorithms.policy.evaluation import evaluate
from tightrope.envs import TASKS
from tightrope.tuning.study_file.plan import Plan, recipe_of


def baseline_scores(plan: Plan) -> dict[str, dict[str, list[float]]]:
    """By name and score, the mean on each seed's evaluation episodes, phase after phase."""
    file, found = plan.file, {}
    rules = TASKS[file.env].baselines if plan.plays and file.env in TASKS else {}
    batch, episodes = recipe_of(file).batch, file.eval_episodes
    names = ["return", *plan.env.metrics, *["cost"] * (file.cost_limit is not None)]
    for name, rule in rules.items():
        seeds = (seed for own in plan.seeds.values() for seed in own)
        played = [evaluate(rule, batch, seed=seed, episodes=episodes).scores() for seed in seeds]
        found[name] = {score: [float(own[score].mean()) for own in played] for score in names}
    return found
