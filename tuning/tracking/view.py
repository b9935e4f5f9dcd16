"""A saved view of MLflow's table, which otherwise opens folded and with no metric showing."""

import json
from collections.abc import Iterable

VIEW = "trials"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"


def trials_view(searched: Iterable[str], created: float) -> str:
    """The value of the experiment's tag: every trial with its scores, tags and parameters."""
    columns = {
        "metrics": ("return", "cost", "cost_regret"),
        "params": searched,
        "tags": ("state", "feasible", "best"),
    }
    state = {
        "selectedColumns": [
            f"{kind}.`{name}`" for kind, names in columns.items() for name in names
        ],
        "runsHiddenMode": "SHOW_ALL",
        # In any order but by date, MLflow lists child runs without folding them.
        "orderByKey": "tags.`feasible`",
        "orderByAsc": False,
    }
    return json.dumps(
        {"name": "Trials", "createdAt": int(1000 * created), "state": json.dumps(state)}
    )
