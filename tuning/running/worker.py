"""The Tune actor. It outlives its runs, since a new one costs seconds of imports."""

import traceback
from contextlib import chdir
from typing import Any, NamedTuple

from ray import tune

from tightrope.tuning.errors import one_line
from tightrope.tuning.running.run import Assignment, Report, Run, StorageError
from tightrope.tuning.study_file.plan import code_digests


class Broken(NamedTuple):
    """A run raised. If `stops_study`, the cause lies outside the config."""

    reason: str
    traceback: str = ""
    stops_study: bool = False


class Message:
    """A report in an object that Tune passes on without looking inside."""

    def __init__(self, content: Report | Broken) -> None:
        self.content = content


class Worker(tune.Trainable):
    """Each `step` advances the current run. An error is a result, so the actor stays usable."""

    def setup(self, config: dict[str, Any]) -> None:
        self._assignment: Assignment = config["assignment"]
        self._run: Run | None = None

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        return {"message": Message(self._advance())}

    def cleanup(self) -> None:
        if self._run is not None:
            self._run.close()

    def _advance(self) -> Report | Broken:
        try:
            if self._run is None:
                self._run = Run(self._assignment)
            outcome: Report | Broken = self._run.advance()
        except StorageError as error:
            return Broken(f"cannot write to the study folder: {error}", stops_study=True)
        except (Exception, SystemExit) as error:
            outcome = Broken(
                one_line(getattr(error, "cause", None) or error), traceback.format_exc()
            )
        if self._code_changed():
            reason = "the environment's or algorithm's code was edited while the study ran"
            return Broken(f"{reason}. Restore it and run again to resume", stops_study=True)
        return outcome

    def _code_changed(self) -> bool:
        """Each new environment imports the user's files as they are on disk."""
        try:
            with chdir(self._assignment.base_dir):
                return code_digests(self._assignment.file) != self._assignment.code
        except (ImportError, SyntaxError, OSError):
            return True
