"""A sender's entry point: send a project's events, with a thread for each receiver.

It is no part of the worker, so no receiver can hold up a run, and it can tell of a worker's death.
"""

import json
import logging
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tallow.meter.record import write_attention
from tallow.notify.pending import Order, next_event, receiver_lock
from tallow.notify.receivers import Receiver, find_receivers
from tallow.notify.sending import Failure, send, why_unusable
from tallow.runs.liveness import observe, run_lock
from tallow.runs.notices import is_wanted, notice_of
from tallow.store import journal, runs, subscriptions
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.store.runs import State
from tallow.system import locks

_POLL_SECONDS = 0.1
_RETRY_SECONDS = (1, 10, 60)


def serve(data_dir: Path, order: Order) -> None:
    with Store(data_dir) as store:
        receivers, is_over = _receivers(store, order), threading.Event()
        with ThreadPoolExecutor(len(receivers) or 1) as pool:
            queues = [Queue(store.another(), order, receiver) for receiver in receivers]
            served = [pool.submit(queue.serve, is_over) for queue in queues]
            try:
                if order.run_id:
                    _wait_for_the_end(store, order.run_id)
            finally:
                is_over.set()
        for each in served:
            each.result()


def _receivers(store: Store, order: Order) -> list[Receiver]:
    if order.run_id:
        return [Receiver(**each) for each in order.receivers]
    project_id = order.project_id
    known = subscriptions.receivers(store, project_id, project_id)
    found = find_receivers(Path(order.root), order.variable, known)
    subscriptions.add(store, project_id, project_id, [each.id for each in found], order.after_id)
    return found


def _wait_for_the_end(store: Store, run_id: str) -> None:
    """Return when the run has no worker, having put in the journal an end that it did not."""
    kinds = EventKind.RUN_START, EventKind.RUN_RESUME, EventKind.RUN_INTERRUPTED
    while True:
        latest = journal.of_kinds(store, run_id, kinds)[-1]
        if (run := observe(store, run_id)).state is not State.RUNNING:
            break
        while locks.is_held(run_lock(store, run_id)):
            time.sleep(_POLL_SECONDS)
    if latest.kind == EventKind.RUN_INTERRUPTED:
        return
    with store.write():
        # A resume, or another sender, may have come first.
        is_news = journal.of_kinds(store, run_id, kinds)[-1] == latest
        if is_news and runs.get(store, run_id).state is State.RUNNING:
            words = "run interrupted", f"{run.reason} `tallow resume` carries on."
            journal.append(store, run_id, EventKind.RUN_INTERRUPTED, *words, reason=run.reason)


class Queue:
    """The events that one receiver has yet to hear."""

    def __init__(self, store: Store, order: Order, receiver: Receiver) -> None:
        self._store, self._receiver = store, receiver
        self._project_id, self._root = order.project_id, Path(order.root)
        self._is_down = False

    def serve(self, is_over: threading.Event) -> None:
        """Send events as they come, until `is_over` is set and none is left."""
        why_unusable(self._receiver)  # This loads Apprise before the first event needs it.
        lock = receiver_lock(self._store, self._project_id, self._receiver.id)
        with self._store:
            while True:
                was_over = is_over.is_set()
                if self._next():
                    with locks.hold(lock):
                        while event := self._next():
                            self._deliver(event)
                if was_over:
                    return
                is_over.wait(_POLL_SECONDS)

    def _next(self) -> Event | None:
        return next_event(self._store, self._project_id, self._receiver.id)

    def _deliver(self, event: Event) -> None:
        store, receiver = self._store, self._receiver
        # Marked first, so that a kill in the middle of a send can lose it but never repeat it.
        subscriptions.mark_heard(store, self._project_id, receiver.id, event)
        if not is_wanted(store, event, receiver):
            return
        notice = notice_of(store, event, self._root)
        waits = [] if self._is_down else [*_RETRY_SECONDS]
        while failure := send(receiver, notice):
            self._tell_once(event, failure)
            if not (failure.may_pass and waits):
                break
            time.sleep(waits.pop(0))
        self._is_down = failure is not None
        if not (failure or event.run_id):
            subscriptions.mark_failing(store, self._project_id, receiver.id, event, False)

    def _tell_once(self, event: Event, failure: Failure) -> None:
        store, kind, name = self._store, EventKind.NOTIFY_FAILED, self._receiver.name
        again = " It is tried again." * failure.may_pass
        words = (
            f"a notice to {name} failed",
            f"{failure.cause}{again} Try `tallow doctor --notify`.",
        )
        with store.write():
            if not subscriptions.mark_failing(
                store, self._project_id, self._receiver.id, event, True
            ):
                return
            if event.run_id is None:
                journal.notify_project(store, self._project_id, kind, *words)
                return
            journal.append(store, event.run_id, kind, *words, Urgency.ATTENTION, receiver=name)
            with suppress(OSError):
                write_attention(store, event.run_id)


if __name__ == "__main__":
    # Libraries log the addresses that they fail to reach.
    logging.basicConfig(handlers=[logging.NullHandler()])
    serve(Path(sys.argv[1]), Order(**json.load(sys.stdin)))
