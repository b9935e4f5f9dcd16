"""The page of a comparison."""

from pathlib import Path

from tightrope.envs.paths import PathLike
from tightrope.tuning.inference.intervals import ROBUST_SEEDS
from tightrope.tuning.report.appendix import conditions_table, exact, spans
from tightrope.tuning.report.choices import choices
from tightrope.tuning.report.drawing import (
    add_legend,
    draw_intervals,
    label,
    line_style,
    new_axes,
    styled,
)
from tightrope.tuning.report.learning import learning_plots
from tightrope.tuning.report.page import (
    Block,
    Caution,
    Folded,
    Plot,
    Section,
    destination,
    render,
    save,
)
from tightrope.tuning.results.comparison import Comparison
from tightrope.tuning.results.tables import Table

BASELINES = "Policies that need no training, on the same episodes, and each config minus them."


def write_comparison(comparison: Comparison, out: PathLike, plots: PathLike | None) -> Path:
    file, reported = destination(out), comparison.reported
    record = next(iter(comparison.results.values())).record
    seeds, last = list(record.phases.values())[-1].seeds, record.rules.checkpoints[-1]
    scores: list[Block] = []
    if reported:
        scores += [f"Means over {comparison.seeds} at {last:,} steps.", comparison.scores_table]
    baselines = comparison.baselines_table()
    with styled():
        sections = [
            Section("Scores", [*scores, *map(Caution, comparison.cautions())], "unconstrained"),
            _differences(comparison),
            Section("Baselines", [BASELINES, baselines] if baselines else []),
            Section("Conditions", [conditions_table(record, seeds=spans(sorted(seeds)))]),
            Section("Learning", [learning_plots(reported) if reported else None]),
            choices(reported, checkpoints=1),
            Section("Configs and budgets", [_configs(comparison)]),
        ]
        subtitle = f"A comparison on {record.file.env}"
        save(
            file,
            render(" against ".join(reported or comparison.results), subtitle, sections),
            sections,
            plots,
        )
    return file


def _differences(comparison: Comparison) -> Section:
    if len(comparison.reported) < 2:
        return Section("Differences", [])
    *earlier, last = next(iter(comparison.reported.values())).rules.checkpoints
    about = (
        f"At {last:,} steps, paired by seed. An interval that holds 0 does not tell the two apart. "
        f"With {ROBUST_SEEDS} seeds, the probability of improvement is that of a run of the first "
        "beating a run of the second on any seed."
    )
    folded = [Folded(f"At {step:,} steps", comparison.gaps_table(step)) for step in earlier]
    plots = [_gap_plot(comparison, n) for n in (comparison.objective, "cost", "cost_regret")]
    return Section(
        "Differences", [about, comparison.gaps_table(last), *folded, list(filter(None, plots))]
    )


def _gap_plot(comparison: Comparison, score: str) -> Plot | None:
    """Each config minus the first, at every checkpoint."""
    first = next(iter(comparison.reported))
    figure, axes = new_axes("steps", f"difference in {label(score)}")
    gaps = {ours: own for (ours, theirs), own in comparison.gaps.items() if theirs == first}
    for index, (name, by_step) in enumerate(gaps.items(), 1):
        if known := {step: own[score] for step, own in by_step.items() if own.get(score)}:
            # A small shift keeps the intervals of one checkpoint from hiding each other.
            shift = (index - (len(gaps) + 1) / 2) * 0.008 * max(known)
            shifted = {step + shift: own for step, own in known.items()}
            draw_intervals(axes, shifted, label=f"\u200b{name}", **line_style(index))
    costless = all(own.costless for own in comparison.reported.values())
    if not axes.has_data() or (score == "cost" and costless):
        return None
    axes.axhline(0, color="black", linewidth=0.8)
    add_legend(figure)
    caption = f"The {label(score)} minus that of {first}, at each checkpoint."
    return Plot(f"difference-in-{score.replace('_', '-')}", caption, figure)


def _configs(comparison: Comparison) -> Table:
    """What each cost to find, and the parameters in which they differ."""
    columns = []
    for name, result in comparison.results.items():
        own, spent = comparison.reported.get(name), result.standings.steps_trained
        tuning = (
            spent.get("tune", 0) + spent.get("confirm", 0) if result.record.space.searched else 0
        )
        columns.append(
            {
                "algorithm": result.record.manifest["method"]["algorithm"],
                "trials": len(result.trials),
                "steps spent on tuning": f"{tuning:,}",
                "trial": own and own.trial.number,
            }
        )
    params = [
        own.trial.params | own.record.space.fixed if (own := comparison.reported.get(name)) else {}
        for name in comparison.results
    ]
    rows = [[key, *(column[key] for column in columns)] for key in columns[0]]
    for key in dict.fromkeys(key for own in params for key in own):
        values = [exact(own[key]) if key in own else None for own in params]
        if len({value for value, own in zip(values, params, strict=True) if own}) > 1:
            rows.append([key, *values])
    return Table(["", *comparison.results], rows)
