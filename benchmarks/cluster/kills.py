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
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tightrope.algorithms.stores import open_store
from tightrope.tuning import InputError, Result, Study, fetch
from tightrope.tuning.running.states import state_key
from tightrope.tuning.search.trials import Job
from tightrope.tuning.study_file.yaml_io import to_yaml

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/support"))
from servers import S3, Mlflow, Postgres, RayCluster, require_isolation, until
from soundness import numbers, require_mirrored, require_whole, resumed_at, saved_steps
from studies import TIGHTROPE, small_study, tightrope

#: One cohort of random configs, so that the order in which scores come in decides nothing.
STUDY = small_study(
    checkpoints=[100_000, 400_000],
    trials=23,
    seeds={"tune": 3, "confirm": 5, "test": 10},
    search={"sampler": "random"},
    resources={"save_every": 1},
    storage="s3://bucket",
)
SIGNALS = {"SIGTERM": signal.SIGTERM, "Ctrl-C": signal.SIGINT}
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

    def strike(self, kind: str, rng: random.Random) -> bool:
        """False if there was nothing to strike."""
        targets = self.ray.processes(WORKER if kind == "a killed worker" else DRIVER)
        if not targets:
            return False
        if kind == "a lost head":
            self.ray.kill()
            self.renew()
        elif kind in ("a lost node", "a node shut down"):
            node = self.workers.pop(rng.randrange(2))
            (node.kill if kind == "a lost node" else node.process.terminate)()
            node.process.wait()
            self.workers.append(self.ray.add_worker("--num-cpus=1"))
        else:
            (target := rng.choice(targets)).send_signal(SIGNALS.get(kind, signal.SIGKILL))
            target.wait(120)
        return True


class Victim:
    """One study, with what has been seen of it on its way."""

    def __init__(self, base: Path, name: str, site: Site) -> None:
        self.name, self._place, self._site = name, f"s3://bucket/{name}", site
        self._file, self._folder = base / f"{name}.yaml", base / name
        self._file.write_text(to_yaml(STUDY | {"name": name}))
        self._store = open_store(self._place)
        self.stored: dict[Any, Any] = {}
        self._cut_short: dict[str, int] = {}

    def keep_going(self) -> None:
        """Submit it if it has no driver, and wait for that one to start."""
        ray = self._site.ray
        if not ray.processes(DRIVER):
            until(lambda: "running" not in tightrope("status", env=ray.user()).stdout, "Ray")
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.Popen([TIGHTROPE, "submit", self._file], env=ray.user(), **quiet)
            while not ray.processes(DRIVER):
                time.sleep(0.5)

    def wait_for_training(self) -> None:
        before = saved_steps(self._store)
        while saved_steps(self._store) == before and self._site.ray.processes(DRIVER):
            time.sleep(1)

    def take_stock(self) -> bool:
        """Whether it has finished."""
        try:
            result = fetch(self._place, self._folder)
        except InputError:
            return False
        assert self.stored.items() <= numbers(result).items()
        self.stored = numbers(result)
        if not self._site.ray.processes(DRIVER):
            # No run goes on now, so each that has no score beyond its state must start from it.
            reached = {state_key(Job(*key[:3])): key[3] for key in sorted(self.stored)}
            last = STUDY["checkpoints"][-1]
            for key, steps in saved_steps(self._store).items():
                if STUDY["checkpoints"][0] == reached.get(key) < steps < last:
                    self._cut_short[key] = steps
        return result.standings.finished(STUDY["trials"])

    def finish(self, tracking_uri: str) -> Result:
        self.keep_going()
        tightrope("logs", self.name, "--follow", env=self._site.ray.user())
        result = fetch(self._place, self._folder)
        require_whole(result, STUDY["trials"], self.stored)
        require_mirrored(result, tracking_uri, self.name)
        resumed = resumed_at(result)
        assert all(resumed[key] >= steps for key, steps in self._cut_short.items())
        print(
            f"{self.name} is whole, and so is MLflow. {len(self._cut_short)} runs were seen to go "
            "on from a timed save."
        )
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    require_isolation()
    # A shell's background job ignores Ctrl-C, and so would every process that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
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
        victim, results = Victim(base, "kills-0", site), []
        while kinds:
            victim.keep_going()
            # A quarter of the kills may come while the driver or its workers start.
            if rng.random() > 0.25:
                victim.wait_for_training()
            time.sleep(rng.uniform(0, 6))
            struck = site.strike(kinds[-1], rng) and kinds.pop()
            finished = victim.take_stock()
            if struck:
                print(f"{struck:22} with {len(victim.stored)} scores stored", flush=True)
            if finished or not kinds:
                results.append(victim.finish(mlflow.uri))
                victim = Victim(base, f"kills-{len(results)}", site)
        site.ray.kill()
        calm = Study(STUDY | {"storage": None}).run(base / "undisturbed")
        assert all((numbers(own), own.best) == (numbers(calm), calm.best) for own in results)
        print("The scores and the winner are those of an undisturbed study.")


if __name__ == "__main__":
    main()
