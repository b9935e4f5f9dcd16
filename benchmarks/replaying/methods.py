"""The searches that are replayed: Tightrope's own, and the usual recipe."""

from dataclasses import dataclass, replace
from typing import Any

import optuna

from replaying.tables import TUNE_SEEDS, Outcome, Replay
from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.proposals import distribution
from tightrope.tuning.search.pruning import Rung, rungs
from tightrope.tuning.search.searcher import Searcher
from tightrope.tuning.search.standings import Standings
from tightrope.tuning.study_file.schema import SearchSettings

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Unrecorded:
    """A ledger that keeps nothing."""

    def add_trial(self, *_: Any) -> None: ...

    end_trial = promote = add_choice = add_trial


@dataclass(frozen=True)
class TableSearcher(Searcher):
    replay: Any = None

    def propose(self, trials: Any) -> dict[str, Any]:
        return self.replay.nearest(super().propose(trials), [trial.params for trial in trials])


class FaceValueSearcher(TableSearcher):
    """Keeps the trials that rank first on their own scores at a rung, with no forecast."""

    def rank(self, contenders: Any, trials: Any) -> Any:
        step = max(contenders[0].scores)
        return [trial for trial, _ in self.rules.widest(contenders, step)[1]]


def tightrope(
    replay: Replay,
    trials: int,
    *,
    workers: int = 1,
    kind: type[TableSearcher] = TableSearcher,
    every_seed: bool = False,
    confirm: bool = False,
    **search: Any,
) -> Outcome:
    """The product's coordinator, with each run's scores read from the table."""
    settings, rules = SearchSettings(seed=replay.seed, **search), replay.rules
    phases = {"tune": rules, "confirm": replace(rules, seeds=range(TUNE_SEEDS, replay.seen))}
    phases = {name: own for name, own in phases.items() if confirm or name == "tune"}
    standings = Standings(phases, {name: {} for name in phases})
    ladder = rungs(rules.checkpoints, TUNE_SEEDS) if settings.pruner == "halving" else []
    if every_seed:
        ladder = [Rung(TUNE_SEEDS, ladder[0].step)]
    searcher = kind(replay.table.space, settings, rules, trials, ladder, replay=replay)
    coordinator = Coordinator(standings, searcher=searcher, defaults=None, ledger=Unrecorded())
    running = []
    while not coordinator.finished:
        while len(running) < workers and (job := coordinator.next_job()):
            running.append(job)
        job = running.pop(0)
        step = rules.checkpoints[len(coordinator.scored(job))]
        score = replay.score(coordinator.trial(job).params, range(job.seed, job.seed + 1), step)
        coordinator.report(job, step, score)
        if coordinator.may_go_on(job):
            running.append(job)
        else:
            coordinator.release(job)
    winner = None if standings.winner is None else standings.tried[standings.winner].params
    return replay.outcome(winner, sum(standings.steps_trained.values()))


def optuna_search(
    replay: Replay,
    sizes: list[int],
    *,
    sampler: str = "tpe",
    penalty: float | None = None,
    seeds: int = TUNE_SEEDS,
    reduction: int | None = None,
    grace: int = 0,
) -> list[Outcome]:
    """A search written with Optuna alone, as it stands after each number of trials in `sizes`.

    With a `penalty` it maximises return − penalty × excess. Without, it is told the constraints.
    With a `reduction`, ASHA keeps one trial in so many at each rung, from checkpoint `grace`.
    """
    rules, table = replay.rules, replay.table
    kinds = {"tpe": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}
    pruner = optuna.pruners.SuccessiveHalvingPruner(table.checkpoints[grace], reduction or 2)
    study = optuna.create_study(
        direction="maximize", sampler=kinds[sampler](seed=replay.seed), pruner=pruner
    )
    distributions = {name: distribution(own) for name, own in table.space.searched.items()}
    tried, complete, steps, outcomes = [], [], 0, []
    while len(tried) < sizes[-1]:
        proposal = study.ask(distributions)
        tried.append(config := replay.nearest(proposal.params, tried))
        # The sampler must learn from the config that is scored. It ignores a failed trial.
        study.tell(proposal, state=optuna.trial.TrialState.FAIL)
        study.enqueue_trial(config)
        trial = study.ask(distributions)
        for step in table.checkpoints:
            score = replay.score(config, range(seeds), step)
            value = rules.value(score) - (penalty or 0) * rules.excess(score)
            trial.report(value, step)
            if reduction and step < table.checkpoints[-1] and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            for name, over in rules.constraints(score).items() if penalty is None else ():
                trial.set_constraint(name, over)
            study.tell(trial, value)
            complete.append(
                (rules.order(score) if penalty is None else (0, -value), len(tried) - 1)
            )
        steps += seeds * step
        if len(tried) in sizes:
            outcomes.append(replay.outcome(tried[min(complete)[1]], steps))
    return outcomes
