"""What the driver sends to a worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tightrope.tuning.study_file.schema import StudyFile


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs to carry a run on."""

    file: StudyFile
    base_dir: Path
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
    #: Where the state is kept, or None if the environment cannot be restored.
    state_file: Path | None
    policy_folder: Path
    flow_cache: Path
