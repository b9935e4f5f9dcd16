"""Where a study stands: its trials in each phase, and the choices made among them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import Failure, State, Trial


class Choice(NamedTuple):
    """The winner that was chosen when the search had that many trials, if any held up."""

    trials: int
    winner: int | None


@dataclass
class Standings:
    """Each phase keeps its own scores, so whatever is handed one phase cannot see another's."""

    #: The phases that have seeds, in order: "tune", "confirm" and "test", or "train" alone.
    rules: dict[str, Rules]
    #: By phase, then by number.
    trials: dict[str, dict[int, Trial]]
    #: Oldest first. A study that is extended chooses again.
    choices: list[Choice] = field(default_factory=list)

    @property
    def first(self) -> str:
        """The phase that every trial goes through."""
        return next(iter(self.rules))

    @property
    def tried(self) -> list[Trial]:
        return list(self.trials[self.first].values())

    @property
    def decided(self) -> bool:
        """Whether no choice is outstanding for the trials so far."""
        made_at = [choice.trials for choice in self.choices]
        return len(self.rules) == 1 or len(self.trials[self.first]) in made_at

    @property
    def winner(self) -> int | None:
        """The latest choice. Until there is one, the leader of the search."""
        if self.choices and (self.decided or self.choices[-1].winner is not None):
            return self.choices[-1].winner
        feasible = self.rules[self.first].feasible_leaders(self.tried)
        return next((trial.number for trial in feasible if not self.refuted(trial.number)), None)

    @property
    def steps_trained(self) -> dict[str, int]:
        """In each phase."""
        phases = self.trials.items()
        return {name: sum(own.steps_trained for own in phase.values()) for name, phase in phases}

    @property
    def progress(self) -> int:
        """A count that rises with each trial, score, end of a trial and choice."""
        trials = [trial for phase in self.trials.values() for trial in phase.values()]
        scores = sum(len(by_seed) for trial in trials for by_seed in trial.scores.values())
        ended = sum(trial.state is not State.RUNNING for trial in trials)
        return len(trials) + scores + ended + len(self.choices)

    def finished(self, wanted: int) -> bool:
        states = (trial.state for phase in self.trials.values() for trial in phase.values())
        return (
            len(self.trials[self.first]) >= wanted and self.decided and State.RUNNING not in states
        )

    def complete(self, number: int) -> dict[str, Trial]:
        """A config in each phase that it has completed."""
        found = {phase: trials.get(number) for phase, trials in self.trials.items()}
        return {phase: own for phase, own in found.items() if own and own.state is State.COMPLETE}

    def failure(self, number: int) -> tuple[str, Failure] | None:
        """The phase in which a config's training failed, and how."""
        found = ((phase, trials.get(number)) for phase, trials in self.trials.items())
        return next(((phase, own.failure) for phase, own in found if own and own.failure), None)

    def refuted(self, number: int) -> bool:
        """Whether the config failed, or was not feasible, on the confirm seeds."""
        trial = self.trials.get("confirm", {}).get(number)
        if trial is None or trial.state is State.RUNNING:
            return False
        return self.rules["confirm"].winner([trial]) is None
