"""The tracking server that mirrors a study, beside the MLflow database in its folder."""

import os
from pathlib import Path
from typing import NamedTuple

from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.record.folder import StudyFolder
from tightrope.tuning.study_file.schema import StudyFile

URI_VARIABLE = "MLFLOW_TRACKING_URI"


class Server(NamedTuple):
    #: It may hold a password.
    uri: str
    #: None for the study's name.
    experiment: str | None

    def __str__(self) -> str:
        return without_secrets(self.uri)


def server_uri(file: StudyFile) -> str | None:
    return file.mlflow.uri or os.environ.get(URI_VARIABLE) or None


def server_for(file: StudyFile, folder: StudyFolder, uri: str | None = None) -> Server | None:
    """The one at `uri`, or else the study's. None if that is the folder's own database."""
    uri = uri or server_uri(file)
    if not uri or Path(uri.removeprefix("sqlite:///")).resolve() == folder.mlflow_db:
        return None
    # An address from the browser goes on to name a page.
    return Server(uri.partition("/#/")[0], file.mlflow.experiment)
