"""Shows a study as it runs: the plan, each trial's end, progress and the leaders."""

import sys
import time
from types import TracebackType
from typing import TYPE_CHECKING, Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tightrope.tuning.cli.text import headline, leaderboard
from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.search.ranking import Rules
from tightrope.tuning.search.trials import State, Trial
from tightrope.tuning.storage.places import place_of
from tightrope.tuning.study_file.plan import Plan
from tightrope.tuning.tracking.servers import server_uri
from tightrope.tuning.watcher import Watcher
from tightrope.tuning.wording import assignments, counted, duration, short, trial_name

if TYPE_CHECKING:
    from tightrope.tuning.search.progress import Progress

#: In a log, where nothing can be redrawn, the status is printed this often (seconds).
STATUS_EVERY = 15.0


class LiveWatcher(Watcher):
    """Redraws a panel in a terminal, and prints lines anywhere else."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        self._reported: set[tuple[str, int]] | None = None
        self._status_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._live.stop()
        if kind is KeyboardInterrupt:
            print("Interrupted. The same command resumes from what is stored.", file=sys.stderr)

    def planned(self, plan: Plan, concurrent_runs: int) -> None:
        self._console.print(describe(plan, concurrent_runs))
        super().planned(plan, concurrent_runs)

    def warn(self, message: str) -> None:
        print(f"Warning: {message}.", file=sys.stderr)

    def progressed(self, progress: Progress) -> None:
        standings = progress.standings
        ended = {
            (phase, trial.number): trial
            for phase, trials in standings.trials.items()
            for trial in trials.values()
            if trial.state is not State.RUNNING
        }
        if self._reported is None:
            self._reported = set(ended)
            if count := sum(phase == standings.first for phase, _ in ended):
                self._console.print(f"Resuming after {counted(count, 'finished trial')}.")
        for (phase, number), trial in ended.items():
            if (phase, number) not in self._reported:
                self._reported.add((phase, number))
                where = "" if phase == standings.first else f"{phase}: "
                self._console.print(where + _outcome(trial, standings.rules[phase]))

        if self._console.is_terminal:
            total = progress.steps_done + progress.steps_left
            bar = ProgressBar(total, progress.steps_done, width=60)
            board = leaderboard(standings)
            self._live.start()
            self._live.update(
                Group(Text(), bar, Text(f"\n{_status(progress)}\n{board}")), refresh=True
            )
        elif time.monotonic() > self._status_at + STATUS_EVERY:
            self._status_at = time.monotonic()
            self._console.print(f"[{_status(progress)}{_leader(progress)}]")


def describe(plan: Plan, concurrent_runs: int) -> str:
    """What will be run, and what it will cost."""
    file = plan.file
    limit = "no cost limit" if file.cost_limit is None else f"cost limit {file.cost_limit:g}"
    aim = ", ".join(
        [limit] * plan.plays + [f"for the highest {plan.objective}"] * (plan.objective != "return")
    )
    lines = [f"{file.name}: {file.algorithm} on {file.env}, {aim}"]
    if constraint := plan.env.constraint:
        lines.append(f"  action constraint: {constraint.description['type']}")
    if file.flow:
        lines.append(f"  the flow's settings and seed: from {file.flow}, unless params gives them")
    if file.preset:
        lines.append(f"  every key and parameter that is left out: from the preset {file.preset}")
    for name, own in plan.space.searched.items():
        tested = f"; tested against {plan.defaults[name]}" if file.preset and plan.defaults else ""
        lines.append(f"  search {name}: {own}{tested}")
    steps = ", ".join(f"{step:,}" for step in file.checkpoints)
    if plan.plays:
        lines.append(f"  scored on {counted(file.eval_episodes, 'episode')} at {steps} steps")
    else:
        lines.append(f"  scored on fresh samples at {steps} gradient steps")
    if plan.rungs:
        places = " and ".join(f"{rung.step:,}" for rung in plan.rungs)
        lines.append(f"  may be pruned on the first seed, at {places} steps")
    runs = {phase: count * len(plan.seeds[phase]) for phase, count in plan.configs.items()}
    for phase, count in plan.configs.items():
        noun = {"confirm": "finalist", "test": "config"}.get(phase, "trial")
        whole, spent = runs[phase] * file.checkpoints[-1], plan.budget[phase]
        lines.append(
            f"  {'budget' if phase == plan.phase else f'to {phase}'}: {counted(count, noun)} × "
            f"{counted(len(plan.seeds[phase]), 'seed')} × {file.checkpoints[-1]:,} = {whole:,} "
            "steps" + (f", of which pruning leaves {spent:,}" if spent < whole else "")
        )
    if concurrent_runs:
        lines.append(f"  {counted(min(concurrent_runs, max(runs.values())), 'run')} at a time")
    if plan.phase != "train" and (place := place_of(file, plan.base_dir)):
        lines.append(f"  kept in {place}")
    if uri := server_uri(file):
        lines.append(f"  mirrored to MLflow at {without_secrets(uri)}")
    if "test" in runs and plan.space.searched and file.test_defaults and plan.defaults is None:
        lines.append("  the defaults do not fit this study's settings, so they are not tested")
    if plan.plays and not plan.env.offers_state:
        lines.append(
            "  the environment cannot save its state: an interrupted run restarts from step 0"
        )
    return "\n".join(lines)


def _status(progress: Progress) -> str:
    standings, left = progress.standings, progress.seconds_left
    ended = sum(trial.state is not State.RUNNING for trial in standings.tried)
    stage = f"{ended} of {counted(progress.wanted, 'trial')} done"
    if ended == progress.wanted and len(standings.rules) > 1:
        stage = "testing" if standings.decided else "confirming the finalists"
    share = progress.steps_done / max(1, progress.steps_done + progress.steps_left)
    workers = f"{progress.running} running" if progress.running else "waiting for a worker"
    return f"{share:.0%}, {stage}, {progress.steps_done:,} steps, {workers}, " + (
        "time left not known yet" if left is None else f"about {duration(left)} left"
    )


def _leader(progress: Progress) -> str:
    standings = progress.standings
    rules = standings.rules[standings.first]
    searching = len(standings.tried) < progress.wanted
    for trial, mean in rules.leaders(standings.tried) if searching else ():
        title = "leader" if rules.feasible(mean) else "closest to feasible"
        scores = ", ".join(f"{k} {short(v)}" for k, v in headline(mean, rules).items())
        return f"; {title}: trial {trial.number}, {scores}"
    return ""


def _outcome(trial: Trial, rules: Rules) -> str:
    if trial.failure:
        outcome = f"failed on seed {trial.failure.seed}: {trial.failure.reason}"
    else:
        seeds = trial.seeds_used(rules.seeds)
        step, mean = trial.means(seeds).popitem()
        broken = [name for name, over in rules.constraints(mean).items() if over > 0]
        outcome = "feasible" if rules.bounds else "complete"
        if broken:
            outcome = "over the limit" if "cost" in broken else "too much regret"
        if trial.state is State.PRUNED:
            outcome = f"pruned at {len(seeds)} × {step:,}"
        scores = (f"{k} {short(v):<7}" for k, v in headline(mean, rules).items())
        outcome = f"{outcome:<22} {' '.join(scores)}"
    return f"{trial_name(trial.number):<9} {outcome} {assignments(trial.params)}".rstrip()
