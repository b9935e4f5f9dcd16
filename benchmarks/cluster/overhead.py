"""What a study costs beside its training, and how busy it keeps its workers.

    tests/cluster/isolated python benchmarks/cluster/overhead.py empty|sleeping|outage [--servers]

With --servers, the study is also kept on S3 and mirrored to MLflow on PostgreSQL.
"""

import argparse
import os
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from tightrope.tuning import Result, Study, fetch
from tightrope.tuning.search.progress import Progress
from tightrope.tuning.watcher import Watcher

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/support"))
from servers import S3, Mlflow, Postgres, require_isolation
from soundness import require_mirrored

TINY = {"num_envs": 1, "batch_size": 4, "minibatch_size": 4, "epochs": 1, "hidden": [4]}
STUDY = {
    "env": "SafeCartPole-v0",
    "algorithm": "pid_lagrangian_ppo",
    "cost_limit": 25,
    "eval_episodes": 1,
    "seeds": {"tune": 1, "confirm": 0, "test": 0},
    "params": {"kp": "search", "ki": "search", "kd": "search", **TINY},
}
SLOTS, OUTAGE = 16, 60


class Log(Watcher):
    """Rows of the time, the trials proposed, the steps done, and the driver's memory and CPU."""

    def __init__(self) -> None:
        self.rows: list[tuple[float, ...]] = []

    def progressed(self, progress: Progress) -> None:
        memory, tried = psutil.Process().memory_info().rss / 1e6, len(progress.standings.tried)
        self.rows.append((time.time(), tried, progress.steps_done, memory, time.thread_time()))


def timed(settings: dict[str, Any], out: Path) -> tuple[Result, Any, float]:
    log, start = Log(), time.time()
    result = Study(STUDY | settings, folder=Path(__file__).parent).run(out, watcher=log)
    return result, np.array(log.rows).T, time.time() - start


def empty(settings: dict[str, Any], out: Path, trials: int) -> Result:
    """One worker, so that nothing hides behind another's work. A trial's 4 steps count too."""
    own = {"checkpoints": [4], "trials": trials, "resources": {"max_concurrent": 1}}
    result, (times, tried, _, memory, _), seconds = timed(settings | own, out)
    print(
        f"{trials:,} trials in {seconds:.0f} s, start and MLflow's end included: "
        f"{seconds / trials:.3f} s each"
    )
    tenth = trials // 10
    for name, first in (("first", 2), ("middle", trials // 2), ("last", trials - tenth)):
        a, b = np.searchsorted(tried, [first, first + tenth])
        each = (times[b] - times[a]) / (tried[b] - tried[a])
        print(f"  the {name} tenth: {each:.3f} s each, and then {memory[b]:.0f} MB in the driver")
    return result


def sleeping(settings: dict[str, Any], out: Path, trials: int) -> Result:
    """A run sleeps for 20 s in all, or for a quarter of that if it is pruned at the first rung."""
    log = out.with_name("sleeps")
    own = {
        "env": "sleeper.py:Sleeper",
        "env_config": {"log": str(log), "seconds": 0.25},
        "cost_limit": None,
        "checkpoints": [20, 80],
        "trials": trials,
        "params": {"lr": "search", **TINY},
        "resources": {"cpu": psutil.cpu_count() / SLOTS},
    }
    result, (times, tried, _, _, cpu), seconds = timed(settings | own, out)
    workers, starts, lengths = np.loadtxt(log).T
    begin = max(
        starts[workers == own].min() for own in set(workers[starts < times[tried < trials][-1]])
    )
    end = times[tried < trials][-1]
    slept = (np.minimum(starts + lengths, end) - np.maximum(starts, begin)).clip(0).sum()
    print(
        f"{trials} trials on {SLOTS} slots, in {len(set(workers))} processes, took {seconds:.0f} s"
    )
    print(
        f"  asleep, over the {end - begin:.0f} s from the last worker's start to the last "
        f"proposal: {slept / SLOTS / (end - begin):.1%}"
    )
    print(f"  and over the whole study: {lengths.sum() / SLOTS / seconds:.1%}")
    used = np.diff(np.interp([begin, end], times, cpu)).item() / (end - begin)
    print(f"  the driver's loop used {used:.1%} of a core")
    return result


def outage(settings: dict[str, Any], out: Path, mlflow: Mlflow) -> Result:
    """The rate of training in the minute before MLflow is killed, and in the minute after."""
    moments = []

    def interrupt() -> None:
        time.sleep(20 + OUTAGE)
        mlflow.kill()
        moments.append(time.time())
        time.sleep(OUTAGE)
        mlflow.start()

    threading.Thread(target=interrupt).start()
    own = {"checkpoints": [40_000, 80_000], "trials": 160, "params": {"kp": "search"}}
    result, (times, _, steps, _, _), _ = timed(settings | own | {"search": {"pruner": "none"}}, out)
    assert times[-1] > moments[0] + OUTAGE, "the study ended too soon; give it more trials"
    up, down = (
        np.diff(np.interp(moments[0] + np.array([-OUTAGE, 0, OUTAGE]), times, steps)) / OUTAGE
    )
    print(f"Steps a second with MLflow up: {up:,.0f}; down: {down:,.0f}; ratio {down / up:.2f}")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["empty", "sleeping", "outage"])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--servers", action="store_true")
    options, settings = parser.parse_args(), {}
    with ExitStack() as stack:
        base = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.servers or options.kind == "outage":
            require_isolation()
            stack.callback((postgres := Postgres(base / "postgres")).kill)
            stack.callback((mlflow := Mlflow(base / "mlflow", postgres)).kill)
            stack.callback((s3 := S3(base / "s3")).kill)
            os.environ |= s3.settings
            settings = {"storage": "s3://bucket", "mlflow": mlflow.up().uri}
        if options.kind == "outage":
            result = outage(settings, base / "out", mlflow)
        else:
            measure = empty if options.kind == "empty" else sleeping
            result = measure(settings, base / "out", options.trials)
        if settings:
            require_mirrored(result, mlflow.uri, "study")
            start = time.time()
            assert fetch("s3://bucket/study", base / "fetched").rows() == result.rows()
            print(
                f"MLflow is complete, and so is the copy, which took {time.time() - start:.0f} s "
                "to fetch"
            )


if __name__ == "__main__":
    main()
