"""Keeps MLflow up to date with a study folder, until its input closes.

The input may give the seconds to go on trying after that. The output is news, as lines of JSON.
"""

import json
import os
import signal
import sqlite3
import sys
import threading
import time
import traceback
from contextlib import closing, suppress

from filelock import FileLock

from tightrope.tuning.starting import lasting_imports

with lasting_imports():
    from tightrope.tuning.record.optuna_store import BUSY_TIMEOUT
    from tightrope.tuning.record.record import Record
    from tightrope.tuning.tracking.mirror import MlflowMirror
    from tightrope.tuning.tracking.problems import explain, may_pass
    from tightrope.tuning.tracking.processes import PATIENCE, SERVER_VARIABLE
    from tightrope.tuning.tracking.servers import Server

#: Seconds between copies, and the most of its time that the copying may take.
SHORTEST_PAUSE = 3.0
BUSY_SHARE = 0.03


class Follower:
    def __init__(self, path: str, server: Server | None) -> None:
        self._path, self._server = path, server
        self._lock = FileLock(f"{path}/.mlflow{'-server' if server else ''}.lock")
        # What is printed by a library must not mix with the news.
        self._news, sys.stdout = sys.stdout, sys.stderr
        self._problem: str | None = None
        self._patience = PATIENCE if server else 0.0

    def follow(self) -> bool:
        """Whether the last copy succeeded. An earlier failure is made up by the next."""
        listening = threading.Thread(target=self._listen, daemon=True)
        listening.start()
        # With the input closed from the start, one copy is enough.
        listening.join(0.05)
        while listening.is_alive():
            start = time.process_time()
            self._copy(running=True)
            listening.join(max(SHORTEST_PAUSE, (time.process_time() - start) / BUSY_SHARE))
        deadline, error = time.monotonic() + self._patience, self._copy(running=False)
        if error and self._patience and may_pass(error):
            self._tell(
                notice=f"waiting up to {self._patience:g} s for MLflow. Every result is stored, so "
                "Ctrl-C is safe"
            )
        while error and may_pass(error) and time.monotonic() < deadline:
            time.sleep(SHORTEST_PAUSE)
            error = self._copy(running=False)
        return error is None

    def _listen(self) -> None:
        if given := sys.stdin.read():
            self._patience = float(given)

    def _copy(self, *, running: bool) -> Exception | None:
        try:
            with self._lock:
                record = Record(self._path)
                # Another driver may have resumed the study since.
                running = running or record.folder.in_use()
                mirror = MlflowMirror(record, self._server)
                if not self._server:
                    _point_at_own_artifacts(record)
                mirror.sync(running=running)
        except Exception as error:
            traceback.print_exc()
            if self._server and (problem := explain(error, self._server)) != self._problem:
                self._problem = problem
                self._tell(problem=problem)
            return error
        self._problem = None
        self._tell(page=mirror.page)
        return None

    def _tell(self, **news: str) -> None:
        # The driver may be dead.
        with suppress(OSError):
            os.write(self._news.fileno(), f"{json.dumps(news)}\n".encode())


def _point_at_own_artifacts(record: Record) -> None:
    """MLflow stores absolute paths, and has no call to change them when the folder has moved."""
    here, name = record.folder.mlflow_artifacts.as_uri(), record.manifest["name"]
    with closing(sqlite3.connect(record.folder.mlflow_db, timeout=BUSY_TIMEOUT)) as db, db:
        ((was,),) = db.execute("SELECT artifact_location FROM experiments WHERE name = ?", [name])
        if was != here:
            db.execute("UPDATE experiments SET artifact_location = ? WHERE name = ?", [here, name])
            for table, column in (("runs", "artifact_uri"), ("logged_models", "artifact_location")):
                db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [was, here])


if __name__ == "__main__":
    # Stopping a Ray job signals every process in it, and this one has yet to record the stop.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    named = os.environ.get(SERVER_VARIABLE)
    sys.exit(not Follower(sys.argv[1], Server(*json.loads(named)) if named else None).follow())
