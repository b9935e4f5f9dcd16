"""Takes a study through its phases: search, confirm the finalists, choose, and test."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from tightrope.tuning.search.choice import choose, next_finalists
from tightrope.tuning.search.phase import Ledger, Phase
from tightrope.tuning.search.searcher import Searcher
from tightrope.tuning.search.standings import Choice, Standings
from tightrope.tuning.search.trials import DEFAULTS, Job, Score, State, Trial

#: A study gives up when this many trials fail before any gets through to a rung or its end.
FAILURES_TO_GIVE_UP = 5


class Coordinator:
    """Continues from any `standings`, so a new study and a resumed one are the same case."""

    def __init__(
        self,
        standings: Standings,
        *,
        searcher: Searcher,
        defaults: dict[str, Any] | None,
        ledger: Ledger,
    ) -> None:
        self.standings = standings
        self.wanted = max(searcher.trials, len(standings.tried))
        self.finalists = searcher.settings.finalists
        self.phases = {
            name: Phase(
                name,
                standings.trials[name],
                rules,
                ledger,
                searcher if name == standings.first else None,
            )
            for name, rules in standings.rules.items()
        }
        self.search = self.phases[standings.first]
        #: The searched parameters at their defaults, if that config is to be tested.
        self.defaults = defaults
        self.active: set[Job] = set()
        self._searcher = searcher
        self._ledger = ledger
        self._failed_before = self._failures()
        self._advance()
        if self.chosen:
            self._test_the_defaults()

    @property
    def gave_up(self) -> bool:
        """Whether the first trials all failed."""
        search, trials = self.search, self.search.trials.values()
        if any(search.ladder[0].passed(own, search.rules) for own in trials):
            return False
        return self._failures() - self._failed_before >= FAILURES_TO_GIVE_UP

    @property
    def chosen(self) -> bool:
        """Whether the search is over and its winner settled."""
        return self._searched and self.standings.decided

    @property
    def finished(self) -> bool:
        return self.gave_up or (self.chosen and not any(own.open for own in self.phases.values()))

    def next_job(self) -> Job | None:
        """A run that can go on now. Open trials come before a new one."""
        if self.gave_up:
            return None
        job = self._free_job(self.search)
        if job is None and len(self.search.trials) < self.wanted:
            tried, searcher = self.standings.tried, self._searcher
            self.search.add(
                Trial(len(tried), searcher.propose(tried), search=searcher.settings.model_dump())
            )
        if job is None:
            job = next(filter(None, map(self._free_job, self.phases.values())), None)
        if job is None and self._test_the_defaults():
            # No choice depends on them, so they fill the workers that a phase's end leaves idle.
            job = self._free_job(self.phases["test"])
        if job is not None:
            self.active.add(job)
        return job

    def has_jobs_for(self, workers: int) -> bool:
        """Whether that many runs could go on at once, the active ones among them."""
        if self.gave_up:
            return False
        unproposed = (self.wanted - len(self.search.trials)) * self.search.ladder[0].seeds
        ready = chain.from_iterable(phase.jobs() for phase in self.phases.values())
        return unproposed >= workers or unproposed + len(self.active.union(ready)) >= workers

    def unfinished(self) -> Iterator[Job]:
        """The runs that are active, or may yet go on."""
        yield from self.active
        for phase in self.phases.values():
            for trial in phase.open:
                done = trial.scores.get(phase.rules.checkpoints[-1], ())
                yield from (
                    Job(phase.name, trial.number, s) for s in phase.rules.seeds if s not in done
                )

    def trial(self, job: Job) -> Trial:
        return self.phases[job.phase].trials[job.trial]

    def scored(self, job: Job) -> list[int]:
        return self.phases[job.phase].scored(job)

    def may_go_on(self, job: Job) -> bool:
        return self.phases[job.phase].may_go_on(job) and not self.gave_up

    def report(self, job: Job, step: int, score: Score) -> None:
        self.phases[job.phase].report(job, step, score)
        self._advance()

    def fail(self, job: Job, reason: str, traceback: str = "") -> None:
        self.phases[job.phase].fail(job, reason, traceback)
        self._advance()

    def release(self, job: Job) -> None:
        """The run has left its worker."""
        self.active.discard(job)

    @property
    def _searched(self) -> bool:
        return len(self.search.trials) >= self.wanted and not self.search.open

    def _failures(self) -> int:
        return sum(trial.state is State.FAILED for trial in self.search.trials.values())

    def _free_job(self, phase: Phase) -> Job | None:
        return next((job for job in phase.jobs() if job not in self.active), None)

    def _advance(self) -> None:
        """Start what follows the search, as soon as it is due."""
        search, confirm = self.search, self.phases.get("confirm")
        if not self._searched or self.standings.decided or (confirm and confirm.open):
            return
        tried = self.standings.tried
        winner = search.rules.winner(tried)
        if confirm:
            due = next_finalists(tried, search.rules, confirm.trials, confirm.rules, self.finalists)
            for trial in due:
                confirm.add(Trial(trial.number, trial.params))
            if due:
                return
            winner = choose(confirm.trials.values(), confirm.rules)
        # With nothing searched there is nothing to choose, so an unsafe config gets its verdict.
        fixed = not tried[0].params and not self.standings.failure(0)
        if tested := winner or (tried[0] if fixed else None):
            self._test(tested.number, tested.params)
        self._test_the_defaults()
        choice = Choice(len(tried), winner.number if winner else None)
        self._ledger.add_choice(choice)
        self.standings.choices.append(choice)

    def _test_the_defaults(self) -> bool:
        """They are tested once there is a feasible config to set beside them."""
        if self.defaults is None or DEFAULTS in self.standings.trials.get("test", [DEFAULTS]):
            return False
        due = self.search.rules.winner(self.standings.tried) is not None
        if due:
            self._test(DEFAULTS, self.defaults)
        return due

    def _test(self, number: int, params: dict[str, Any]) -> None:
        if (test := self.phases.get("test")) and number not in test.trials:
            test.add(Trial(number, params))
