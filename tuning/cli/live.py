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
from tightrope.tuning.search.trials import State, Trial
from tightrope.tuning.study import Watcher
from tightrope.tuning.study_file.plan import Plan
from tightrope.tuning.wording import assignments, counted, duration, short

if TYPE_CHECKING:
    from tightrope.tuning.search.progress import Progress

#: In a log, where nothing can be redrawn, the status is printed this often (seconds).
STATUS_EVERY = 15.0


class LiveWatcher(Watcher):
    """Redraws a panel in a terminal, and prints lines anywhere else."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        self._reported: set[int] | None = None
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

    def progressed(self, progress: "Progress") -> None:
        ended = [trial for trial in progress.trials if trial.state is not State.RUNNING]
        if self._reported is None:
            self._reported = {trial.number for trial in ended}
            if ended:
                self._console.print(f"Resuming after {counted(len(ended), 'finished trial')}.")
        for trial in ended:
            if trial.number not in self._reported:
                self._reported.add(trial.number)
                self._console.print(_outcome(trial, progress))

        if self._console.is_terminal:
            total = progress.steps_done + progress.steps_left
            bar = ProgressBar(total, progress.steps_done, width=60)
            board = leaderboard(progress.trials, progress.rules)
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
    aim = limit if plan.plays else f"for the highest {plan.objective}"
    lines = [f"{file.name}: {file.algorithm} on {file.env}, {aim}"]
    if constraint := plan.env.constraint:
        lines.append(f"  action constraint: {constraint.description['type']}")
    if file.flow:
        lines.append(f"  the flow's settings and seed: from {file.flow}, unless params gives them")
    lines += [f"  search {name}: {own}" for name, own in plan.space.searched.items()]
    steps = ", ".join(f"{step:,}" for step in file.checkpoints)
    if plan.plays:
        lines.append(f"  scored on {counted(file.eval_episodes, 'episode')} at {steps} steps")
    else:
        lines.append(f"  scored on fresh samples at {steps} gradient steps")
    if plan.rungs:
        lines.append(f"  may be pruned at {', '.join(f'{step:,}' for step in plan.rungs)} steps")
    lines.append(
        f"  budget: {counted(plan.trials, 'trial')} × {counted(len(plan.seeds), 'seed')} × "
        f"{file.checkpoints[-1]:,} = {'at most ' if plan.rungs else ''}{plan.budget:,} steps, "
        f"{counted(min(concurrent_runs, plan.trials * len(plan.seeds)), 'run')} at a time"
    )
    asked_for = (
        seeds for phase, seeds in file.seeds if phase in file.seeds.model_fields_set - {"tune"}
    )
    if plan.phase == "tune" and any(asked_for):
        lines.append(
            "  confirm and test seeds are set aside, but this version does not train on them"
        )
    if plan.plays and not plan.env.offers_state:
        lines.append(
            "  the environment cannot save its state: an interrupted run restarts from step 0"
        )
    return "\n".join(lines)


def _status(progress: "Progress") -> str:
    states = progress.states
    ended = len(progress.trials) - states[State.RUNNING]
    share = progress.steps_done / max(1, progress.steps_done + progress.steps_left)
    left = progress.seconds_left
    return (
        f"{share:.0%}, {ended} of {counted(progress.wanted, 'trial')} done, "
        f"{progress.steps_done:,} steps, "
        + ("time left not known yet" if left is None else f"about {duration(left)} left")
    )


def _leader(progress: "Progress") -> str:
    for trial, mean in progress.rules.leaders(progress.trials):
        title = "leader" if progress.rules.feasible(mean) else "closest to feasible"
        scores = ", ".join(f"{k} {short(v)}" for k, v in headline(mean, progress.rules).items())
        return f"; {title}: trial {trial.number}, {scores}"
    return ""


def _outcome(trial: Trial, progress: "Progress") -> str:
    if trial.failure:
        outcome = f"failed on seed {trial.failure.seed}: {trial.failure.reason}"
    else:
        step, mean = trial.means(progress.rules.seeds).popitem()
        outcome = "complete"
        if progress.rules.cost_limit is not None:
            outcome = "feasible" if progress.rules.feasible(mean) else "over the limit"
        if trial.state is State.PRUNED:
            outcome = f"pruned at {step:,}"
        scores = (f"{k} {short(v):<7}" for k, v in headline(mean, progress.rules).items())
        outcome = f"{outcome:<18} {' '.join(scores)}"
    return f"trial {trial.number:<3} {outcome} {assignments(trial.params)}".rstrip()
