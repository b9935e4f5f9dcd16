"""Replays a study folder into a tracking server."""

from tightrope.tuning.errors import InputError, TightropeError
from tightrope.tuning.record.record import Record
from tightrope.tuning.tracking.processes import mirrored
from tightrope.tuning.tracking.servers import URI_VARIABLE, server_for


def sync(record: Record, uri: str | None, experiment: str | None) -> str:
    """Send what the server lacks. Returns where the study is on it."""
    if not (server := server_for(record.file, record.folder, uri)):
        raise InputError(
            f"no tracking server is named. Give --to, such as http://127.0.0.1:5000, or set "
            f"{URI_VARIABLE}. `tightrope ui` shows the folder's own MLflow"
        )
    if "://" not in server.uri and server.uri != "databricks":
        raise InputError(
            f"give the server with its scheme, such as http://127.0.0.1:5000, not {server}"
        )
    server = server._replace(experiment=experiment or server.experiment)
    with mirrored(record.folder, server) as mirror:
        pass
    if not (mirror.complete and mirror.page):
        raise TightropeError(mirror.problem or f"the copy to MLflow at {server} was cut short")
    return mirror.page
