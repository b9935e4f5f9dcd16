"""What `submit` and the job on the head agree on."""

from typing import Any, NamedTuple

MODULE = "tightrope.tuning.cluster.job"
#: The files of a job's working directory.
ORDER, PARCEL = "order.json", "project.zip"
#: The job prints this once every check has passed, and this before the archive that it sends.
UNDER_WAY, ARCHIVE = "The study is under way.", "archive: "


class JobOrder(NamedTuple):
    #: Of the Tightrope that sent it.
    version: str
    settings: dict[str, Any]
    #: The study's `base_dir` on the user's machine, and within the parcel.
    home: str
    base: str
    #: The sender's MLFLOW_TRACKING_URI, for a head that has none.
    tracking_uri: str | None
