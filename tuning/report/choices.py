"""The section on where the actors' choices lay."""

from collections.abc import Mapping

from tightrope.tuning.report.page import Plot, Section
from tightrope.tuning.report.roses import choices_figure
from tightrope.tuning.results.evidence import Evidence
from tightrope.tuning.search.trials import Job

ABOUT = (
    "Where the actor's choices lay in the evaluation episodes, over all the seeds. A rose shows an "
    "angle in steps of 5°. A histogram shows any other output from −1 to 1, before any flow or "
    "projection. A spike at the ends of a range, or on the diagonals, is where a saturated tanh "
    "lands."
)


def choices(configs: Mapping[str, Evidence], *, checkpoints: int) -> Section:
    """At up to that many checkpoints, spread evenly and ending with the last."""
    plots = []
    for number, (name, own) in enumerate(configs.items(), 1):
        runs = [Job(own.phase, own.trial.number, seed) for seed in own.rules.seeds]
        steps = own.rules.checkpoints
        for step in steps[:: -len(steps) // checkpoints][::-1]:
            if figure := choices_figure(own.record, runs, step, name[:24]):
                caption = f"The choices of {name} at {step:,} steps."
                plots.append(Plot(f"choices-{number}-at-{step}", caption, figure))
    return Section("Actions", [ABOUT, plots] if plots else [])
