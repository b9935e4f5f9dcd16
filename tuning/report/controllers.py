"""Each PID controller's overshoot and settling time."""

import math
from statistics import median
from typing import Any

from tightrope.tuning.inference.control import BAND, HELD, WINDOW, response
from tightrope.tuning.report.page import Section
from tightrope.tuning.results.result import Result
from tightrope.tuning.results.tables import Table
from tightrope.tuning.search.trials import Trial
from tightrope.tuning.wording import trial_name

GAINS = ("kp", "ki", "kd", "set_point")
ABOUT = (
    f"Medians over the seeds, from the training cost averaged over {WINDOW:.0%} of a run. The "
    "overshoot is its peak above the set point, as a share of the limit. It has settled once it "
    f"stays within {BAND:.0%} of the limit from the set point, or lower while λ is 0, for at least "
    f"the last {HELD:.0%} of the run."
)


def controllers(result: Result) -> Section:
    record = result.record
    rows: list[list[Any]] = []
    for phase in (name for name in ("test", record.phase) if name in record.phases):
        for trial, _ in record.phases[phase].leaders(result.standings.trials[phase].values()):
            rows += filter(None, [_row(result, phase, trial)])
    header = [
        "config",
        "seeds",
        *GAINS,
        "peak cost",
        "overshoot",
        "settled at step",
        "runs that settled",
    ]
    return Section("Controllers", [ABOUT, Table(header, rows)] if rows else [])


def _row(result: Result, phase: str, trial: Trial) -> list[Any] | None:
    params, limit = trial.params | result.record.space.fixed, result.record.rules.cost_limit
    if limit is None or "kp" not in params or params["fixed_lambda"] is not None:
        return None
    curves = result.record.curves(phase, trial.number).values()
    runs = [found for curve in curves if (found := response(curve, limit, params["set_point"]))]
    if not runs:
        return None
    peaks, overshoots, settlings = zip(*runs, strict=True)
    settled = f"{median(settlings):,.0f}" if math.isfinite(median(settlings)) else "never"
    count = f"{sum(map(math.isfinite, settlings))} of {len(runs)}"
    gains = [params[name] for name in GAINS]
    return [
        trial_name(trial.number),
        phase,
        *gains,
        median(peaks),
        f"{median(overshoots):.0%}",
        settled,
        count,
    ]
