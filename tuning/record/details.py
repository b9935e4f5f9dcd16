"""What is stored with a score."""

from typing import Any, NamedTuple


class Details(NamedTuple):
    """What lies behind one score."""

    #: The scores of each evaluation episode. A flow alone has one value of each.
    episodes: dict[str, list[float]]
    #: The same for a second set of episodes, which no choice uses. Last checkpoint only.
    held_out: dict[str, list[float]] | None
    #: One row for each training iteration since the checkpoint before.
    curve: list[dict[str, Any]]
    #: Where it was trained: `node`, `device` and `gpus`; the step that the run `resumed_at`; and
    #: the `cpu_seconds` that its worker has spent on training it, if no GPU has had a part.
    origin: dict[str, Any] | None = None
    #: For the DDPG family: the `counts` of each output's values, which outputs are `angles`, and
    #: the `ranges` of those.
    histograms: dict[str, Any] | None = None
