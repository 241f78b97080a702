"""Record a session's usage from a thread, so that its supervisor never waits on the store."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from tallow.budget.usage import Request
from tallow.meter import unrecorded
from tallow.meter.record import record_usage
from tallow.store.database import Store
from tallow.store.sessions import Session

# A write is nearly always done by then, which keeps a flood of requests from piling up.
_USUAL_WRITE_SECONDS = 0.02


class Recorder:
    """Stores requests in the order seen. Leaving the context waits until all are stored.

    If that wait is given up, the thread keeps the process alive until it has stored them.
    """

    def __init__(self, store: Store, session: Session) -> None:
        self._store, self._session = store, session
        self._threads_store = store.another()
        self._threads_store.while_locked = None
        self._thread = ThreadPoolExecutor(1)
        self._writes: deque[tuple[float, Future[None]]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        closed = self._thread.submit(self._threads_store.close)
        self._thread.shutdown(wait=False)
        while wait([closed], timeout=1).not_done:
            if self._store.while_locked:
                self._store.while_locked()
        self.seconds_behind()

    def record(self, requests: Sequence[Request]) -> None:
        forget = unrecorded.add(self._session, requests)
        write = self._thread.submit(record_usage, self._threads_store, self._session.id, requests)
        write.add_done_callback(lambda _: forget())
        self._writes.append((time.monotonic(), write))
        wait([write], timeout=_USUAL_WRITE_SECONDS)

    def seconds_behind(self) -> float:
        """Return how long the oldest unstored request has waited. Raises if a write failed."""
        while self._writes and self._writes[0][1].done():
            self._writes.popleft()[1].result()
        return time.monotonic() - self._writes[0][0] if self._writes else 0
