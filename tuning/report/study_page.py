"""A study's report: the verdict and its conditions first, then what lies behind it."""

from pathlib import Path

from tightrope.algorithms.flow.picture import PICTURE
from tightrope.algorithms.flow.quality import SCORES
from tightrope.envs.paths import PathLike
from tightrope.tuning.errors import InputError
from tightrope.tuning.report.appendix import all_trials, appendix, conditions_table
from tightrope.tuning.report.choices import choices
from tightrope.tuning.report.controllers import controllers
from tightrope.tuning.report.drawing import styled
from tightrope.tuning.report.learning import learning_plots
from tightrope.tuning.report.page import Caution, Picture, Section, destination, render, save
from tightrope.tuning.report.parameters import parameters
from tightrope.tuning.report.ranks import ranking
from tightrope.tuning.report.trade_offs import trade_offs
from tightrope.tuning.results import statements
from tightrope.tuning.results.evidence import Evidence
from tightrope.tuning.results.refusals import why_no_winner
from tightrope.tuning.results.result import Result
from tightrope.tuning.results.summary import finalists, summarise
from tightrope.tuning.results.tables import Table, finalists_table, phases_table
from tightrope.tuning.search.trials import DEFAULTS
from tightrope.tuning.tracking.processes import publish
from tightrope.tuning.wording import assignments, counted, sentence, trial_name, with_interval


def write_report(result: Result, out: PathLike | None, plots: PathLike | None) -> Path:
    """The study folder keeps a copy, which MLflow mirrors."""
    record = result.record
    kept = destination(record.folder.report)
    file = kept if out is None else destination(out)
    if not any(trial.scores or trial.failure for trial in result.trials):
        raise InputError(f"{record.folder.path} has no scores yet, so there is nothing to report")
    algorithm, bound = record.manifest["method"]["algorithm"], record.rules.max_cost_regret
    with styled():
        shown = _shown(result)
        sections = [
            _verdict(result),
            Section(
                "Conditions", [conditions_table(record, algorithm=algorithm, max_cost_regret=bound)]
            ),
            _finalists(result),
            _learning(shown),
            choices({trial_name(own.trial.number): own for own in shown}, checkpoints=4),
            _flow(result, shown),
            ranking(result),
            trade_offs(result),
            parameters(result),
            controllers(result),
            all_trials(result),
            appendix(result),
        ]
        subtitle = f"{algorithm} on {record.file.env}, {counted(len(result.trials), 'trial')}"
        page = render(record.manifest["name"], subtitle, sections)
        save(file, page, sections, plots)
    publish(record, kept, page)
    return file


def _verdict(result: Result) -> Section:
    standings, number, nothing = result.standings, result.subject, []
    if standings.winner is None:
        nothing = [
            sentence(line) for line in why_no_winner(standings, result.record.space).split("\n")
        ]
    if number is None:
        finished = standings.finished(result.record.manifest["trials"])
        return Section("Nothing is feasible" + " so far" * (not finished), nothing, "infeasible")
    summary = summarise(result.record, standings, number)
    searched = assignments({name: summary["params"][name] for name in summary["searched"]})
    blocks = [
        statements.grounds(summary),
        *map(Caution, [*nothing[:1], *statements.cautions(summary)]),
        f"The winner is trial {number}: {searched}." if searched else None,
        phases_table(summary),
        statements.drop(summary),
        statements.against_defaults(summary),
        *statements.baselines(summary["baselines"]),
        None if nothing else statements.exported(summary),
    ]
    return Section(f"Verdict: {summary['verdict']}", blocks, summary["verdict"])


def _finalists(result: Result) -> Section:
    listed, rules = finalists(result.record, result.standings), result.record.rules
    about = "The search's best configs, trained again on the confirm seeds."
    if rules.bounds:
        about += (
            " Confidence goes before return: a whole interval within the cost limit, and then "
            "within any bound on regret."
        )
    several = listed and result.record.space.searched
    return Section(
        "Finalists", [about, finalists_table(listed, rules.objective)] if several else []
    )


def _shown(result: Result) -> list[Evidence]:
    """The winner, or else the closest to being one. Then the defaults, if on the same seeds."""
    number = result.subject
    for phase in ("confirm", result.record.phase):
        if number is None and phase in result.record.phases:
            leaders = result.record.phases[phase].leaders(result.standings.trials[phase].values())
            number = leaders[0][0].number if leaders else None
    if number is None:
        return []
    reported = result.evidence(number)[-1]
    return [reported, *(own for own in result.evidence(DEFAULTS) if own.phase == reported.phase)]


def _learning(shown: list[Evidence]) -> Section:
    if not shown:
        return Section("Learning", [])
    about = f"Means over {statements.seeds_of(shown[0].as_data())}."
    return Section(
        "Learning", [about, learning_plots({trial_name(own.trial.number): own for own in shown})]
    )


def _flow(result: Result, shown: list[Evidence]) -> Section:
    flows = [own for own in shown if SCORES[0] in own.names]
    if not flows:
        return Section("Flow", [])
    rows = [
        [trial_name(own.trial.number), *(with_interval(own.interval(name)) for name in SCORES)]
        for own in flows
    ]
    about = (
        "Accuracy is the share of uniform latents that map to feasible actions, and recall the "
        "share of feasible actions that map back into the cube. The faces are where a saturated "
        "actor lands."
    )
    number, seed = flows[0].trial.number, result.record.rules.seeds[0]
    whose = "which all its seeds share" if flows[0].shares_a_flow else f"seed {seed}"
    file = result.record.folder.policy(number, seed) / PICTURE
    picture = (
        Picture(f"The flow of trial {number}, {whose}.", file.read_bytes())
        if file.is_file()
        else None
    )
    return Section("Flow", [about, Table(["config", *SCORES], rows), picture])
