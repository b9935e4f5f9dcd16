"""Kills parts of a cluster at random moments, and checks that the study ends as it would have.

tests/cluster/isolated python benchmarks/cluster/kills.py [--kills 20] [--seed 0]
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tightrope.algorithms.stores import open_store
from tightrope.tuning import InputError, Study, fetch
from tightrope.tuning.study_file.yaml_io import to_yaml

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/support"))
from servers import S3, Mlflow, Postgres, RayCluster, require_isolation, until
from soundness import numbers, require_mirrored, require_whole, resumed_at, saved_steps
from studies import TIGHTROPE, small_study, tightrope

#: One cohort of random configs, so that the order in which scores come in decides nothing.
STUDY = small_study(
    name="kills",
    checkpoints=[100_000, 400_000],
    trials=23,
    seeds={"tune": 3, "confirm": 5, "test": 10},
    search={"sampler": "random"},
    resources={"save_every": 1},
    storage="s3://bucket",
)
PLACE = "s3://bucket/kills"
DRIVER, WORKER = "-P -m tightrope.tuning.cluster.job", "ray::ResourceTrainable"
KINDS = (
    "kill -9 of the driver",
    "SIGTERM",
    "Ctrl-C",
    "a killed worker",
    "a lost node",
    "a node shut down",
    "a lost head",
)


class Site:
    """A head with two worker nodes, each replaced when it is lost."""

    def __init__(self, base: Path, settings: dict[str, str]) -> None:
        self._base, self._settings, self._heads = base, settings, 0
        self.renew()

    def renew(self) -> None:
        self._heads += 1
        self.ray = RayCluster(
            self._base, f"c{self._heads}", "--num-cpus=0", settings=self._settings
        )
        self.workers = [self.ray.add_worker("--num-cpus=1") for _ in range(2)]

    def strike(self, kind: str, driver: psutil.Process, rng: random.Random) -> None:
        if kind == "a lost head":
            self.ray.kill()
            self.renew()
        elif kind == "a lost node":
            self.workers.pop(rng.randrange(2)).kill()
            self.workers.append(self.ray.add_worker("--num-cpus=1"))
        elif kind == "a node shut down":
            (node := self.workers.pop(rng.randrange(2))).process.terminate()
            node.process.wait()
            self.workers.append(self.ray.add_worker("--num-cpus=1"))
        elif kind == "a killed worker":
            rng.choice(until(lambda: self.ray.processes(WORKER), "a worker")).kill()
        else:
            numbered = {"SIGTERM": signal.SIGTERM, "Ctrl-C": signal.SIGINT}
            driver.send_signal(numbered.get(kind, signal.SIGKILL))
            until(lambda: not self.ray.processes(DRIVER), "the driver's end")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    require_isolation()
    rng = random.Random(options.seed)
    kinds = rng.sample([KINDS[i % len(KINDS)] for i in range(options.kills)], options.kills)
    with ExitStack() as stack:
        base = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tr", dir="/tmp")))
        stack.callback((postgres := Postgres(base / "postgres")).kill)
        stack.callback((mlflow := Mlflow(base / "mlflow", postgres)).kill)
        stack.callback((s3 := S3(base / "s3")).kill)
        os.environ |= s3.settings
        site = Site(base, s3.settings | {"MLFLOW_TRACKING_URI": mlflow.up().uri})
        stack.callback(lambda: site.ray.kill())
        (file := base / "study.yaml").write_text(to_yaml(STUDY))
        store, stored, saved = open_store(PLACE), {}, {}

        for kind in kinds:
            if not site.ray.processes(DRIVER):
                until(
                    lambda: "running" not in tightrope("status", env=site.ray.user()).stdout, "Ray"
                )
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
                subprocess.Popen([TIGHTROPE, "submit", file], env=site.ray.user(), **quiet)
            driver = until(lambda: site.ray.processes(DRIVER), "the driver")[0]
            # A quarter of the kills come while the driver or its workers start.
            if rng.random() > 0.25:
                before = saved_steps(store)
                until(lambda: saved_steps(store) != before, "training")  # noqa: B023
            time.sleep(rng.uniform(0, 8))
            site.strike(kind, driver, rng)
            saved |= saved_steps(store)
            with suppress(InputError):
                now = numbers(fetch(PLACE, base / "fetched"))
                assert stored.items() <= now.items()
                stored = now
            print(f"{kind:22} with {len(stored)} scores stored", flush=True)

        if not site.ray.processes(DRIVER):
            tightrope("submit", file, env=site.ray.user())
        tightrope("logs", file, "--follow", env=site.ray.user())
        result = fetch(PLACE, base / "fetched")
        require_whole(result, STUDY["trials"], stored)
        require_mirrored(result, mlflow.uri, STUDY["name"])
        resumed, reached = (
            resumed_at(result),
            {state: n for state, n in saved.items() if n % 100_000},
        )
        assert all(resumed[state] >= steps for state, steps in reached.items())
        print(f"All {len(numbers(result))} scores are there, once, and MLflow is complete.")
        print(f"Each of the {len(reached)} runs that were cut short went on from its saved state.")
        site.ray.kill()
        undisturbed = Study(STUDY | {"storage": None}).run(base / "undisturbed")
        assert (numbers(undisturbed), undisturbed.best) == (numbers(result), result.best)
        print("The scores and the winner are those of an undisturbed study.")


if __name__ == "__main__":
    main()
