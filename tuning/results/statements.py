"""A summary in words, the same on the command line and in the report."""

from collections.abc import Iterator
from typing import Any

from tightrope.tuning.inference.intervals import VERDICT_SEEDS
from tightrope.tuning.wording import counted, with_interval

Summary = dict[str, Any]


def seeds_of(numbers: Summary) -> str:
    """Such as `10 test seeds`."""
    return counted(len(numbers["seeds"]), f"{numbers['phase']} seed")


def grounds(summary: Summary) -> str:
    """Why the verdict is what it is."""
    limit, seeds = summary["conditions"]["cost_limit"], seeds_of(summary)
    if limit is None:
        counts = " Its cost counts infeasible actions." * bool(summary["action_constraint"])
        return f"The study has no cost limit.{counts}"
    relation = {"safe": "is within", "unsafe": "is over"}.get(summary["verdict"], "spans")
    reason = f"Its 95% interval {relation} the limit of {limit:g}."
    if summary["phase"] != "test":
        reason = f"The limit is {limit:g}, and only test seeds give a verdict."
    elif len(summary["seeds"]) < VERDICT_SEEDS:
        reason = f"The limit is {limit:g}, and a verdict needs {VERDICT_SEEDS} test seeds."
    return (
        f"On {seeds} the mean cost is {with_interval(summary['cost'], limit)}. {reason} "
        f"Seeds that ended over it: {summary['seeds_over_limit']} of {len(summary['seeds'])}."
    )


def drop(summary: Summary) -> str | None:
    """How the scores changed between the seeds that picked the config and those that test it."""
    if summary["drop"] is None:
        return None
    names = (name for name in (summary["objective"], "cost") if name in summary["drop"])
    drops = ", ".join(f"{name} {with_interval(summary['drop'][name])}" for name in names)
    return f"The drop from the tune seeds to the test seeds: {drops}."


def against_defaults(summary: Summary) -> str | None:
    defaults, objective = summary["defaults"], summary["objective"]
    if defaults and (failure := defaults["failure"]):
        return f"The defaults failed on test seed {failure['seed']}: {failure['reason']}"
    if not (defaults and (difference := defaults["difference"])):
        return None
    names = dict.fromkeys((objective, "cost", "cost_regret"))
    gaps = ", ".join(f"{n} {with_interval(difference[n])}" for n in names if difference.get(n))
    text = f"This config minus the defaults, seed by seed: {gaps}."
    if chance := difference["probability_of_improvement"]:
        text += f" A run beats one of theirs on any seed with probability {with_interval(chance)}."
    return text


def baselines(returns: Summary) -> Iterator[str]:
    for name, own in returns.items():
        yield (
            f"On the same episodes, “{name}” has a return of {with_interval(own)}. "
            f"The gain on it is {with_interval(own['gain'])}."
        ) + "".join(
            f" Its {score} is {with_interval(theirs)}, and this config's minus that "
            f"{with_interval(theirs['gain'])}."
            for score, theirs in beyond_return(own).items()
        )


def beyond_return(baseline: Summary) -> Summary:
    return {key: own for key, own in baseline.items() if key not in ("mean", "low", "high", "gain")}


def cautions(summary: Summary) -> Iterator[str]:
    """What a reader must know before quoting the numbers."""
    bound = summary["max_cost_regret"]
    if not summary["finished"]:
        yield "The study is not finished, so its winner and its numbers may still change."
    if failure := summary["failure"]:
        yield (
            f"Training failed on {failure['phase']} seed {failure['seed']} ({failure['reason']}). "
            "A mean over that phase's other seeds would hide it, so none is given."
        )
    if summary["phase"] != "test" and summary["searched"]:
        yield "These seeds chose the config, so expect less on new ones."
    if summary["winner"] != summary["trial"] and summary["searched"]:
        untested = (
            " `tightrope run` on its best.yaml tests it, on the same test seeds: report every "
            "config that you test, since picking among verdicts makes them too hopeful."
        )
        yield "This is not the study's winner." + untested * (summary["phase"] != "test")
    if others := summary["also_tested"]:
        yield (
            f"The study was extended, and has also tested {counted(len(others), 'other winner')} "
            "on the same seeds. Say so: extending until a verdict pleases makes it too hopeful."
        )
    if bound is not None and (regret := summary["cost_regret"]) and regret["mean"] > bound:
        yield (
            f"On these seeds cost_regret is {with_interval(regret, bound)}, over its bound of "
            f"{bound:g}. The verdict is on the cost alone."
        )
    if "flow_seed" in summary["params"]:
        yield "All the seeds share one flow, so the intervals leave out the luck of its training."
    if not summary["env_follows_seed"]:
        yield "The environment ignores its seed, so these numbers may not repeat."


def exported(summary: Summary) -> str:
    """The policy or flow that an export holds, scored where no choice has looked."""
    policy = summary["policy"]
    names = (
        ("return", *summary["metrics"], "cost")
        if policy["episodes"]
        else flow_headline(summary["objective"])
    )
    scores = ", ".join(f"{name} {with_interval(policy[name])}" for name in names)
    kind, fresh = "flow", "fresh samples"
    if policy["episodes"]:
        kind, fresh = "policy", counted(policy["episodes"], "fresh episode")
    seed = f"{policy['phase']} seed {policy['seed']}"
    limit = summary["conditions"]["cost_limit"]
    over = " That is OVER THE LIMIT." * (limit is not None and policy["cost"]["mean"] > limit)
    return f"The exported {kind} is that of {seed}. On {fresh}: {scores}.{over}"


def flow_headline(objective: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((objective, "flow_accuracy", "flow_recall")))


def headline_scores(numbers: Summary, objective: str) -> list[str]:
    """The scores that a table of configs shows."""
    if numbers["return"] is None:
        return list(flow_headline(objective))
    names = ("return", "return_iqm", *numbers["metrics"], "cost", "cost_regret")
    names += ("train_violations", "saturation")
    return [name for name in names if numbers.get(name)]


def standing(finalist: Summary) -> str:
    """How a finalist fared on the confirm seeds."""
    if failure := finalist["failure"]:
        return f"failed on seed {failure['seed']}: {failure['reason']}"
    if finalist["state"] != "complete":
        return "running"
    if not finalist["feasible"]:
        return "not feasible"
    how = "feasible, with confidence" if finalist["confident"] else "feasible"
    parts = [how] * (finalist["verdict"] != "unconstrained") + ["the winner"] * finalist["chosen"]
    return ": ".join(parts)
