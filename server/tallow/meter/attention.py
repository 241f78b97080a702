"""A run's ATTENTION file."""

import time

from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.system.files import write_atomically


def write_attention(store: Store, run_id: str) -> None:
    """Rewritten whole from the journal, so that a crash can neither drop a line nor double it."""
    with store.write():
        lines = [
            f"[{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(event.ts))}] {event.text}\n"
            for event in journal.alerts(store, run_id)
        ]
        if lines:
            write_atomically(runs.folder(store, run_id) / "ATTENTION", "".join(lines))
