"""The Tune actor. It takes one run after another, since a new one costs seconds of imports."""

import os
import re
import time
import traceback
from contextlib import suppress
from functools import cache
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

from tightrope.algorithms.registry import ALGORITHMS, algorithm_class
from tightrope.algorithms.stores import Store, StoreError, open_store
from tightrope.envs.errors import EndlessEpisodeError
from tightrope.tuning.cluster.installation import installation
from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.errors import TightropeError, causes, one_line
from tightrope.tuning.record.folder import FULL
from tightrope.tuning.record.manifest import MANIFEST
from tightrope.tuning.running.messages import Assignment, Broken, Idle, Machine, Message, Order
from tightrope.tuning.running.run import Run, require_same_code
from tightrope.tuning.starting import lasting_imports

#: An idle worker asks for a run again after a pause that doubles from the first to the second.
PAUSES = (0.01, 0.25)
#: One node that lacks something would otherwise fail trial after trial, for good.
OF_THE_MACHINE = (ImportError, FileNotFoundError, PermissionError)


class Sealed:
    """What Tune passes on without looking inside."""

    def __init__(self, message: Message) -> None:
        self.message = message


class Worker(tune.Trainable):
    """Each `step` advances the current run. An error is a result, so the actor stays usable."""

    def setup(self, config: dict[str, Any]) -> None:
        # The sums in a matrix product would depend on the number of threads.
        threadpool_limits(1, user_api="blas")
        self._machine = _machine()
        self._order: Order | None = None
        self._run: Run | None = None
        self._store: Store | None = None
        self._pause = 0.0

    def take(self, order: Order) -> None:
        """The driver calls this between two steps."""
        self._order, self._pause = order, 0.0

    def step(self) -> dict[str, Any]:
        message: Message
        try:
            message = self._advance()
        except TightropeError as error:
            message = error
        except StoreError as error:
            message = self._blamed(str(error))
        return {"sealed": Sealed(message)}

    def cleanup(self) -> None:
        run, self._run = self._run, None
        # Its result is in, and the next run must not be blamed.
        with suppress(Exception):
            if run:
                run.close()

    def _advance(self) -> Message:
        order, self._order = self._order, None
        if isinstance(order, Assignment):
            self._assignment = order
        elif order and order.save_first and self._run:
            self._run.save()
        try:
            if order is not None:
                self.cleanup()
            if isinstance(order, Assignment):
                _import_once(order.file.algorithm)
                self._run = Run(order, self._reach(order.store), self._machine)
            if self._run:
                return self._run.advance()
        except TightropeError:
            raise
        except (Exception, SystemExit) as error:
            return self._broken(error)
        time.sleep(self._pause)
        self._pause = min(2 * self._pause or PAUSES[0], PAUSES[1])
        return Idle(self._machine)

    def _reach(self, location: str) -> Store:
        if self._store is None:
            store = open_store(location)
            if store.get(MANIFEST) is None:
                raise StoreError(
                    f"{location} is not there. Give a `storage` that every node reaches, such as "
                    "an s3:// URI"
                )
            self._store = store
        return self._store

    def _broken(self, error: BaseException) -> Broken:
        """Raises if the config is not to blame."""
        for cause in causes(error):
            if isinstance(cause, StoreError):
                raise cause
        require_same_code(self._assignment)
        for cause in causes(error):
            if isinstance(cause, OF_THE_MACHINE) or getattr(cause, "errno", None) in FULL:
                raise self._blamed(one_line(cause))
            if self._machine.device != "cpu" and re.search("CUDA|CUBLAS", str(cause)):
                # A neighbour may have filled the GPU, and after most errors it is lost to this
                # process. So the run counts as a death, and is tried again in a new one.
                os._exit(1)
        if isinstance(error, EndlessEpisodeError):
            # To fail the trial would throw out just the configs that learned to survive.
            raise TightropeError(f"env: {error}") from error
        reason = one_line(getattr(error, "cause", None) or error)
        return Broken(without_secrets(reason), without_secrets(traceback.format_exc()))

    def _blamed(self, cause: str) -> TightropeError:
        return TightropeError(
            f"on node {self._machine.node}: {without_secrets(cause)}. All results so far are kept. "
            "Mend that, and run it again"
        )


@cache
def _import_once(algorithm: str) -> None:
    if algorithm in ALGORITHMS:
        with lasting_imports():
            algorithm_class(algorithm)


def _machine() -> Machine:
    gpus, device = [str(own) for own in ray.get_gpu_ids()], "cpu"
    if gpus:
        import torch

        device = torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu"
    node_id = ray.get_runtime_context().get_node_id()
    return Machine(node_id, ray.util.get_node_ip_address(), gpus, device, installation())
