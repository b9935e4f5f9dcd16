"""Hands a coordinator's jobs to the workers that are up, and stores what they report."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tightrope.tuning.cluster.installation import require_same_installation
from tightrope.tuning.errors import TightropeError
from tightrope.tuning.record.record import Record
from tightrope.tuning.running.deaths import MAX_DEATHS, Deaths
from tightrope.tuning.running.messages import (
    Assignment,
    Broken,
    Idle,
    Leave,
    Machine,
    Message,
    Order,
    Report,
)
from tightrope.tuning.running.resources import Capacity
from tightrope.tuning.running.states import SavedStates
from tightrope.tuning.search.coordinator import Coordinator
from tightrope.tuning.search.progress import ProgressMeter
from tightrope.tuning.search.trials import Job
from tightrope.tuning.watcher import Watcher

#: A worker that has had no run for this long is let go, so that its node can be (seconds).
IDLE_LIMIT = 60.0
#: The watcher hears of the progress this often (seconds).
PROGRESS_EVERY = 0.25
#: A wait for any worker at all is worth a warning after this long (seconds).
LONG_WAIT = 600


@dataclass
class Post:
    """A worker. It has no machine until it is up."""

    machine: Machine | None = None
    job: Job | None = None
    idle_since: float = 0.0


class Dispatcher:
    """A job is drawn only when a worker is there for it, so no proposal is made early."""

    def __init__(
        self,
        coordinator: Coordinator,
        record: Record,
        *,
        assign: Callable[[Job], Assignment],
        states: SavedStates,
        capacity: Capacity,
        watcher: Watcher,
    ) -> None:
        self._coordinator, self._record, self._assign = coordinator, record, assign
        self._states, self._capacity, self._watcher = states, capacity, watcher
        self._meter = ProgressMeter(coordinator)
        self._deaths = Deaths(capacity.live_nodes)
        self._posts: dict[str, Post] = {}
        self._warned_of: set[str] = set()
        #: The workers that have died while starting, since the last one came up.
        self._false_starts = 0
        #: Whether the coordinator is known to have no job, until something changes.
        self._exhausted = False
        self._stopping = False
        self._told_at, self._worked_at = 0.0, time.monotonic()
        #: What stopped the study. Tune would wrap it, or take it for a trial's own error.
        self.error: Exception | None = None

    @property
    def over(self) -> bool:
        paused = self._stopping and not self._coordinator.active
        return bool(self.error) or paused or self._coordinator.finished

    def stop(self) -> None:
        """Have each run save its state, and start no other."""
        self._stopping = True

    def hire(self, worker: str) -> bool:
        """Whether another worker is wanted. If so, it goes by that name."""
        with self._keeping_errors():
            count, coordinator = len(self._posts), self._coordinator
            if self._stopping or self._exhausted or count >= self._capacity.slots():
                return False
            if coordinator.has_jobs_for(count + 1):
                self._posts[worker] = Post()
        return worker in self._posts

    def hear(self, worker: str, message: Message) -> Order | None:
        """Take in a worker's message, and give its next order if there is a new one."""
        with self._keeping_errors():
            return None if self.error else self._answer(self._posts[worker], message)
        return None

    def dismisses(self, worker: str) -> bool:
        """Whether the worker is let go."""
        post = self._posts[worker]
        if idle := post.job is None and time.monotonic() > post.idle_since + IDLE_LIMIT:
            del self._posts[worker]
        return idle

    def lose(self, worker: str, cause: str) -> None:
        """A worker has died. Its run goes on elsewhere, from its saved state."""
        post = self._posts.pop(worker, Post())
        with self._keeping_errors():
            if post.machine is None:
                self._false_starts += 1
                if self._false_starts >= MAX_DEATHS * (1 + len(self._posts)):
                    raise TightropeError(f"the workers cannot start: {cause}")
            elif job := post.job:
                self._states.note(job)
                if not self._stopping and self._deaths.too_many(job, post.machine.node_id):
                    reason = f"its process died {MAX_DEATHS} times (a crash, or too little memory)"
                    self._coordinator.fail(job, reason)
                self._release(post, job)

    def tell(self, *, now: bool = False) -> None:
        """Let the watcher hear of the progress, if that is due."""
        if now or time.monotonic() > self._told_at + PROGRESS_EVERY:
            with self._keeping_errors():
                self._watcher.progressed(self._meter.read())
                self._mind_the_wait()
            self._told_at = time.monotonic()

    def _mind_the_wait(self) -> None:
        if self._coordinator.active:
            self._worked_at = time.monotonic()
        elif time.monotonic() > self._worked_at + LONG_WAIT:
            self._worked_at = math.inf
            self._watcher.warn(
                f"no worker has come up for {LONG_WAIT // 60} minutes. `ray status` on the head "
                "shows what holds the resources, or why no node starts"
            )

    def _answer(self, post: Post, message: Message) -> Order | None:
        if isinstance(message, TightropeError):
            raise message
        job, coordinator = post.job, self._coordinator
        if job is None:
            assert isinstance(message, Idle)
            if post.machine is None:
                self._welcome(post, message.machine)
            return self._next(post)
        if isinstance(message, Broken):
            coordinator.fail(job, message.reason, message.traceback)
        elif isinstance(message, Report):
            self._store(job, message)
            if coordinator.may_go_on(job):
                return Leave(save_first=True) if self._stopping else None
        self._release(post, job)
        return self._next(post) or Leave()

    def _welcome(self, post: Post, machine: Machine) -> None:
        if self._capacity.remote:
            require_same_installation(machine.node, machine.installation)
        if machine.gpus and machine.device == "cpu" and machine.node_id not in self._warned_of:
            self._warned_of.add(machine.node_id)
            self._watcher.warn(
                f"node {machine.node} declares a GPU, but torch finds none there, so its runs "
                "train on the CPU"
            )
        post.machine, post.idle_since, self._false_starts = machine, time.monotonic(), 0

    def _store(self, job: Job, report: Report) -> None:
        self._meter.note(job, report.steps_trained)
        if report.saved:
            self._states.note(job)
        if report.saved or report.result:
            self._deaths.forget(job)
        if report.result:
            step, score, details = report.result
            self._record.add_score(job, step, score, details, report.policy)
            self._coordinator.report(job, step, score)
            self._exhausted = False

    def _next(self, post: Post) -> Assignment | None:
        if self._stopping or self._exhausted:
            return None
        post.job = self._coordinator.next_job()
        self._exhausted = post.job is None
        return post.job and self._assign(post.job)

    def _release(self, post: Post, job: Job) -> None:
        self._coordinator.release(job)
        post.job, post.idle_since, self._exhausted = None, time.monotonic(), False
        self._states.keep_only(self._coordinator.unfinished())

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = self.error or error
