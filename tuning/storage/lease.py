"""Keeps a second driver, on any machine, away from a study that is running."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tightrope.algorithms.stores import Store, StoreError
from tightrope.tuning.errors import InputError

LEASE = "lease.json"
#: The holder rewrites the lease this often, and is taken for dead after this silence (seconds).
#: Only a change counts, so the machines' clocks need not agree.
RENEW_EVERY, SILENCE = 2.0, 10.0


@contextmanager
def leased(store: Store, holder: str) -> Iterator[None]:
    """`holder` names a study folder that the caller has locked, so its own old lease is void."""
    over = threading.Event()

    def fresh() -> bytes:
        return json.dumps({"holder": holder, "renewed": time.time()}).encode()

    def keep_renewing() -> None:
        while True:
            ending = over.wait(RENEW_EVERY)
            with suppress(StoreError):
                # After a long silence, another driver may have taken over.
                if _holder_of(store.get(LEASE)) not in (holder, None):
                    return
                if ending:
                    store.delete(LEASE)
                else:
                    store.put(LEASE, fresh())
            if ending:
                return

    if not store.create(LEASE, fresh()):
        _wait_until_free(store, holder)
        store.put(LEASE, fresh())
    renewing = threading.Thread(target=keep_renewing, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        over.set()
        renewing.join(SILENCE)


def _wait_until_free(store: Store, holder: str) -> None:
    seen = now = store.get(LEASE)
    if _holder_of(seen) in (holder, None):
        return
    deadline = time.monotonic() + SILENCE
    while now == seen and time.monotonic() < deadline:
        time.sleep(RENEW_EVERY / 4)
        now = store.get(LEASE)
    if now and now != seen:
        raise InputError(f"{store.location} is in use by another run, in {_holder_of(now)}")


def _holder_of(lease: bytes | None) -> str | None:
    return json.loads(lease)["holder"] if lease else None
