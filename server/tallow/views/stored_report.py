"""A night's report.json, read again only when it changes."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tallow.night.report import Report

MOST_NIGHTS = 60


def report_in(folder: Path) -> Report | None:
    path = folder / "report.json"
    try:
        return _read(path, path.stat().st_mtime_ns)
    except OSError:
        return None


@lru_cache(maxsize=MOST_NIGHTS)
def _read(path: Path, changed_at_ns: int) -> Report | None:
    # The server and `tallow status` start sooner without the report's classes.
    from tallow.night.report import read_report

    return read_report(path)
