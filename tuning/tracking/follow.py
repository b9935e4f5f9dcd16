"""Keeps MLflow up to date with the study folder it runs in, until its input closes."""

import sys
import threading
import time
import traceback
from pathlib import Path

from filelock import FileLock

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
        mirror = MlflowMirror(Record(Path.cwd()), TRACKING_URI)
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


if __name__ == "__main__":
    main()
