"""One line on a terminal that says how far a scan is. It needs no rich, which is slow to load."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tallow.meter.index import Progress


@contextmanager
def scan_progress() -> Iterator[Progress]:
    """Yield what shows how many of the agents' logs have been read."""
    with progress_line() as show:
        yield lambda logs_read, logs: show(f"Reading agents' logs: {logs_read:,} of {logs:,}")


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Yield what draws the line, and wipe it however the scan ends. A pipe or file gets nothing."""
    is_seen = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    shown = ""

    def show(line: str) -> None:
        nonlocal shown
        if is_seen:
            _draw(shown := line)

    try:
        yield show
    finally:
        if shown:
            _draw("")


def _draw(line: str) -> None:
    sys.stderr.write(f"\r{line}\x1b[K")
    sys.stderr.flush()
