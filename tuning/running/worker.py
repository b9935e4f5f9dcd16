"""The Tune actor. It outlives its runs, since a new one costs seconds of imports."""

import traceback
from typing import Any, NamedTuple

from ray import tune
from threadpoolctl import threadpool_limits

from tightrope.envs.errors import EndlessEpisodeError
from tightrope.tuning.errors import TightropeError, one_line
from tightrope.tuning.running.assignment import Assignment
from tightrope.tuning.running.run import Report, Run, require_same_code


class Broken(NamedTuple):
    """A run raised, which fails its trial."""

    reason: str
    traceback: str


class Message:
    """What Tune passes on without looking inside. A `TightropeError` stops the whole study."""

    def __init__(self, content: Report | Broken | TightropeError) -> None:
        self.content = content


class Worker(tune.Trainable):
    """Each `step` advances the current run. An error is a result, so the actor stays usable."""

    def setup(self, config: dict[str, Any]) -> None:
        # The sums in a matrix product would depend on the number of threads.
        threadpool_limits(1, user_api="blas")
        self._assignment: Assignment = config["assignment"]
        self._run: Run | None = None

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        try:
            return {"message": Message(self._advance())}
        except TightropeError as error:
            return {"message": Message(error)}

    def cleanup(self) -> None:
        if self._run is not None:
            self._run.close()

    def _advance(self) -> Report | Broken:
        try:
            if self._run is None:
                self._run = Run(self._assignment)
            return self._run.advance()
        except TightropeError:
            raise
        except (Exception, SystemExit) as error:
            require_same_code(self._assignment)
            if isinstance(error, EndlessEpisodeError):
                # To fail the trial would throw out just the configs that learned to survive.
                raise TightropeError(f"env: {error}") from error
            return Broken(one_line(getattr(error, "cause", None) or error), traceback.format_exc())
