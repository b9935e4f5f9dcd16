"""Keeps MLflow up to date with the study folder it runs in, until its input closes."""

import sqlite3
import sys
import threading
import time
import traceback
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from tightrope.tuning.record.optuna_store import BUSY_TIMEOUT
from tightrope.tuning.record.record import Record
from tightrope.tuning.tracking.mirror import MlflowMirror
from tightrope.tuning.tracking.processes import TRACKING_URI

#: Seconds between copies, and the most of its time that the copying may take.
SHORTEST_PAUSE = 3.0
BUSY_SHARE = 0.03


def main() -> None:
    """Exits with an error if the last copy fails. An earlier failure is made up by the next."""
    closed = threading.Thread(target=sys.stdin.read, daemon=True)
    closed.start()
    lock = FileLock(".mlflow.lock")
    with lock:
        record = Record(Path.cwd())
        mirror = MlflowMirror(record, TRACKING_URI)
        _point_at_own_artifacts(record)
    while closed.is_alive():
        start = time.process_time()
        try:
            with lock:
                mirror.sync(running=True)
        except Exception:
            traceback.print_exc()
        closed.join(max(SHORTEST_PAUSE, (time.process_time() - start) / BUSY_SHARE))
    with lock:
        mirror.sync(running=False)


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
    main()
