"""What a record's databases hold, or a change to it, as plain data."""

import gzip
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from tightrope.tuning.search.trials import Failure, State, Trial


class ScoreRow(NamedTuple):
    """A row of the table `scores`. `metrics` and `details` are JSON."""

    phase: str
    trial: int
    seed: int
    step: int
    metrics: str
    steps_trained: int
    stored_at: float
    details: str


@dataclass
class Contents:
    #: By phase and number: what `described` gives, with the times `started` and `ended` if known.
    trials: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)
    #: By phase, trial, seed and checkpoint.
    scores: dict[tuple[str, int, int, int], ScoreRow] = field(default_factory=dict)
    #: The winner, by the number of trials that it was chosen among.
    choices: dict[int, int | None] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.trials or self.scores or self.choices)

    def add(self, change: Contents) -> None:
        for key, trial in change.trials.items():
            self.trials[key] = self.trials.get(key, {}) | trial
        self.scores |= change.scores
        self.choices |= change.choices

    def beyond(self, other: Contents) -> Contents:
        """What `other` lacks, contradicts, or holds at an earlier stage."""
        return Contents(
            {k: own for k, own in self.trials.items() if _is_beyond(own, other.trials.get(k))},
            {key: own for key, own in self.scores.items() if own != other.scores.get(key)},
            dict(self.choices.items() - other.choices.items()),
        )

    def to_bytes(self, writer: str) -> bytes:
        """`writer` tells two drivers' equal changes apart."""
        data = {
            "writer": writer,
            "trials": [[*key, trial] for key, trial in self.trials.items()],
            "scores": list(self.scores.values()),
            "choices": list(self.choices.items()),
        }
        return gzip.compress(json.dumps(data).encode(), compresslevel=1)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        data = json.loads(gzip.decompress(packed))
        return cls(
            {(phase, number): trial for phase, number, trial in data["trials"]},
            {tuple(row[:4]): ScoreRow(*row) for row in data["scores"]},
            dict(data["choices"]),
        )


def described(trial: Trial) -> dict[str, Any]:
    """All of a trial but its number and its scores."""
    return {
        "params": trial.params,
        "state": trial.state.value,
        "failure": trial.failure and trial.failure._asdict(),
        "promoted_to": list(trial.promoted_to),
        "search": trial.search,
    }


def trial_from(number: int, description: dict[str, Any]) -> Trial:
    return Trial(
        number,
        description["params"],
        State(description["state"]),
        failure=description["failure"] and Failure(**description["failure"]),
        promoted_to=tuple(description["promoted_to"]),
        search=description["search"],
    )


def _is_beyond(ours: dict[str, Any], theirs: dict[str, Any] | None) -> bool:
    return (
        theirs is None
        or ours["params"] != theirs["params"]
        or ours["promoted_to"] > theirs["promoted_to"]
        or ours["state"] not in (State.RUNNING, theirs["state"])
    )
