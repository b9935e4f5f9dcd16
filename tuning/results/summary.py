"""All that is known of one config, as `summary.json` holds it."""

from dataclasses import replace
from typing import Any

from tightrope.tuning.inference.intervals import mean_interval
from tightrope.tuning.record.record import Record
from tightrope.tuning.results.evidence import Evidence
from tightrope.tuning.search.choice import confident, surely_within
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.search.trials import DEFAULTS, Failure, Job, State

FORMAT = 1


def summarise(record: Record, standings: Standings, number: int) -> dict[str, Any]:
    """The trial must be complete. Its headline numbers are those of its latest phase."""
    manifest, phases = record.manifest, Evidence.on(record, standings, number)
    reported, objective = phases[-1], record.rules.objective
    tests, failed = standings.trials.get("test", {}), standings.failure(number)
    searched, tried = reported.trial.params, standings.tried
    return {
        "format": FORMAT,
        "study": manifest["name"],
        "study_id": manifest["id"],
        "trial": number,
        "winner": standings.winner,
        "params": searched | record.space.fixed,
        "searched": list(searched),
        "step": record.rules.checkpoints[-1],
        "objective": objective,
        **reported.as_data(),
        "max_cost_regret": record.rules.max_cost_regret,
        "failure": failed and {"phase": failed[0], **(_failure(failed[1]) or {})},
        "phases": {own.phase: own.as_data() for own in phases},
        "drop": phases[0].drop_to(reported) if reported.phase == "test" else None,
        "defaults": _defaults(record, standings, reported),
        "baselines": reported.baselines(),
        "policy": _policy([own for own in phases if own.phase != "test"]),
        "finalists": finalists(record, standings),
        "also_tested": [own for own in tests if number in tests and own not in (number, DEFAULTS)],
        "finished": standings.finished(manifest["trials"]),
        "trials": {state.value: sum(trial.state is state for trial in tried) for state in State},
        "steps_trained": standings.steps_trained,
        "conditions": manifest["conditions"],
        "action_constraint": manifest.get("action_constraint"),
        "env_follows_seed": manifest["follows_seed"],
        "algorithm": manifest["method"]["algorithm"],
        "versions": manifest["versions"],
    }


def finalists(record: Record, standings: Standings) -> list[dict[str, Any]]:
    """Each config of the confirm phase, with how it fared there."""
    found = []
    for number, trial in standings.trials.get("confirm", {}).items():
        own = {"trial": number, "state": trial.state.value, "failure": _failure(trial.failure)}
        own["chosen"] = bool(standings.choices) and number == standings.winner
        if trial.state is State.COMPLETE:
            feasible = not standings.refuted(number)
            sure = feasible and confident(trial, record.phases["confirm"])
            own |= {"feasible": feasible, "confident": sure}
            own |= Evidence(record, "confirm", trial).as_data()
        found.append(own)
    return found


def _defaults(record: Record, standings: Standings, reported: Evidence) -> dict[str, Any] | None:
    trial = standings.trials.get("test", {}).get(DEFAULTS)
    if trial is None or trial.state is State.RUNNING:
        return None
    found = {"params": trial.params, "failure": _failure(trial.failure), "difference": None}
    if trial.state is State.COMPLETE:
        untuned = Evidence(record, "test", trial)
        found |= untuned.as_data()
        if reported.phase == "test":
            found["difference"] = reported.against(untuned)
    return found


def _policy(phases: list[Evidence]) -> dict[str, Any]:
    """The best feasible policy. One that is so with confidence goes first, as a config does."""
    record, number = phases[0].record, phases[0].trial.number
    # Regret is a matter of training, so it has no say in which trained policy is best.
    rules = replace(record.rules, max_cost_regret=None)
    step, ranked = rules.checkpoints[-1], []
    for own in phases:
        for seed in own.rules.seeds:
            details = record.details(Job(own.phase, number, seed), step)[1]
            excess, worth = rules.order(own.trial.scores[step][seed])
            doubtful = not surely_within(details.episodes, rules.bounds)
            ranked.append(((excess, doubtful, worth), own.phase, seed, details.held_out or {}))
    # The scores that chose this seed flatter it, so its policy is reported on other episodes.
    _, phase, seed, fresh = min(ranked, key=lambda entry: entry[0])
    intervals = {name: mean_interval(values, name) for name, values in fresh.items()}
    return {"seed": seed, "phase": phase, "episodes": len(fresh.get("cost", ())), **intervals}


def _failure(failure: Failure | None) -> dict[str, Any] | None:
    return failure and {"seed": failure.seed, "step": failure.step, "reason": failure.reason}
