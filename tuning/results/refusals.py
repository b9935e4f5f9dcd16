"""Why a study has no winner, or a trial cannot be exported, and what to do about it."""

from typing import Any

from tightrope.tuning.errors import InputError, NothingFeasibleError
from tightrope.tuning.results.front import front, over_the_limit
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import State
from tightrope.tuning.study_file.space import Space
from tightrope.tuning.wording import assignments, beside, short


def why_no_winner(standings: Standings, space: Space) -> str:
    phase = "confirm" if standings.trials.get("confirm") else standings.first
    rules, trials = standings.rules[phase], standings.trials[phase].values()
    leaders, noun = rules.leaders(trials), "finalist" if phase == "confirm" else "trial"
    if not leaders:
        failure = next((trial.failure for trial in trials if trial.failure), None)
        if failure and all(trial.state is not State.RUNNING for trial in trials):
            return f"no {noun} is complete. The first to fail raised {failure.reason}"
        return f"no {noun} is complete yet. Run the study again to finish it"
    trial, mean = leaders[0]
    config = assignments(trial.params)
    if rules.constraints(mean)["cost"] > 0:
        cost = beside(mean.metrics["cost"], rules.cost_limit)
        missed, loosen = (
            f"a mean cost of {cost} against a limit of {rules.cost_limit:g}",
            "cost_limit",
        )
    else:
        regret = beside(mean.metrics["cost_regret"], rules.max_cost_regret)
        missed = f"a cost_regret of {regret} against {rules.max_cost_regret:g}"
        loosen = "objective.max_cost_regret"
    none = (
        "no finalist is feasible on the confirm seeds"
        if phase == "confirm"
        else "no config is feasible"
    )
    exhausted = len(standings.tried) >= space.size
    further = "In" if exhausted else "Raise trials and run again to search further. Or, in"
    return (
        f"{none}. The closest is trial {trial.number}"
        f"{f' ({config})' if config else ''}, with {missed}.\n"
        f"{further} a new study, try "
        f"{_advice(trial.params | space.fixed)}, a later last checkpoint, or a higher {loosen}"
    )


def require_exportable(standings: Standings, number: int) -> None:
    """Raise unless the trial is complete and within the cost limit. Its regret may be anything."""
    points = ", ".join(map(str, front(standings)))
    instead = f". The return–regret front holds {points}" if points else ""
    trial = standings.trials[standings.first].get(number)
    if trial is None:
        last = len(standings.tried) - 1
        raise InputError(f"--trial: there is no trial {number}; they run from 0 to {last}{instead}")
    if trial.state is not State.COMPLETE:
        raise InputError(f"--trial: trial {number} is {trial.state}, not complete{instead}")
    if failure := standings.trials.get("confirm", {}).get(number, trial).failure:
        raise InputError(
            f"--trial: trial {number} failed on confirm seed {failure.seed}: "
            f"{failure.reason}{instead}"
        )
    if over := over_the_limit(standings, number):
        phase, mean = over
        raise NothingFeasibleError(
            f"trial {number} has a mean cost of {short(mean.metrics['cost'])} on the {phase} "
            f"seeds, against a limit of {standings.rules[phase].cost_limit:g}{instead}"
        )


def _advice(params: dict[str, Any]) -> str:
    """It goes by the parameters, since the algorithm may be a user's that is not at hand."""
    if "kp" in params:
        controlled = params["fixed_lambda"] is None
        return "a lower set_point or higher kp and ki" if controlled else "a higher fixed_lambda"
    if "flow_steps" in params:
        return "a gauge flow or more flow_couplings and flow_steps"
    return "flowpg_ddpg against violations or pid_lagrangian_ppo against any cost"
