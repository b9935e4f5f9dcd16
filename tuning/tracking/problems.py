"""What went wrong with a tracking server, in a user's terms."""

from http import HTTPStatus

from mlflow.exceptions import MlflowException
from requests import RequestException

from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.errors import TightropeError, one_line
from tightrope.tuning.tracking.servers import Server

DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def explain(error: Exception, server: Server) -> str:
    if isinstance(error, TightropeError):
        return f"MLflow at {server}: {error}"
    if _status(error) in DENIED:
        return (
            f"MLflow at {server} refused the login ({_status(error)}). Check "
            "MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, and "
            "the server's --allowed-hosts"
        )
    if isinstance(error.__context__, RequestException) and may_pass(error):
        return f"MLflow at {server} does not answer"
    return f"MLflow at {server}: {without_secrets(one_line(error))}"


def may_pass(error: Exception) -> bool:
    """Whether it is worth waiting for the problem to end by itself."""
    status = _status(error)
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS


def _status(error: Exception) -> int:
    """MLflow gives 500 for a server that does not answer."""
    return error.get_http_status_code() if isinstance(error, MlflowException) else 0
