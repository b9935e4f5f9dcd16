"""What the driver and a worker tell each other."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tightrope.tuning.cluster.project import Project, Shipped
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.details import Details
from tightrope.tuning.search.trials import Score
from tightrope.tuning.study_file.schema import StudyFile


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs to carry a run on."""

    file: StudyFile
    project: Project | Shipped
    #: The fingerprints of the user's code that the study was started with.
    code: dict[str, str]
    #: Whether a policy is trained, and not a flow alone.
    plays: bool
    #: The length of an episode, as the check of the environment found it.
    horizon: int | None
    params: dict[str, Any]
    seed: int
    #: How many checkpoints already have a stored score.
    scored: int
    #: The store for flows and saved state: the study's storage, or else its folder.
    store: str
    #: Where in it the state is kept, or None if the environment cannot be restored.
    state_key: str | None


class Leave(NamedTuple):
    """Give the run up."""

    save_first: bool = False


class Machine(NamedTuple):
    """Where a worker is."""

    node_id: str
    #: The node's address.
    node: str
    #: The GPUs that Ray gave the worker.
    gpus: list[str]
    #: "cpu", or the name of the GPU that it trains on.
    device: str
    installation: dict[str, str]


class Idle(NamedTuple):
    """The worker has no run. It is every worker's first message."""

    machine: Machine


class Report(NamedTuple):
    """How far a run is, with a checkpoint's result if it has just reached one."""

    steps_trained: int
    #: Whether it has just saved its state.
    saved: bool = False
    result: tuple[int, Score, Details] | None = None
    #: The archive of its policy folder, with the last result.
    policy: bytes | None = None


class Broken(NamedTuple):
    """A run raised, which fails its trial."""

    reason: str
    traceback: str


Order = Assignment | Leave
#: A `TightropeError` stops the whole study.
Message = Idle | Report | Broken | TightropeError
