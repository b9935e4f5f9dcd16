"""A saved view of MLflow's table, which otherwise opens folded and with no metric showing."""

import json
from urllib.parse import urlencode

from tightrope.algorithms.flow.quality import SCORES
from tightrope.tuning.record.record import Record

VIEW = "trials"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"


def trials_page(root: str, experiment: str) -> str:
    query = urlencode({"workflowType": "machine_learning", "viewStateShareKey": VIEW})
    return f"{root.rstrip('/')}/#/experiments/{experiment}/runs?{query}"


def trials_view(record: Record) -> str:
    """The value of the experiment's tag: every trial with its scores, tags and parameters."""
    rules, scores = record.rules, list(SCORES)
    if rules.plays:
        scores = list(dict.fromkeys((rules.objective, "cost", "return", *rules.metrics)))
        scores += ["cost_regret"] * (rules.cost_limit is not None)
    later = [f"{phase}/{name}" for phase in list(record.phases)[1:] for name in scores[:2]]
    columns = {
        "metrics": scores + later,
        "params": record.space.searched,
        "tags": ("state", "seeds", "feasible", "best"),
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
    created = int(1000 * record.manifest["created"])
    return json.dumps({"name": "Trials", "createdAt": created, "state": json.dumps(state)})
