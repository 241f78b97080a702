"""Start exports in a detached process, which nothing waits for. It is light, and mostly sleeps."""

import os
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from tallow.system import locks
from tallow.system.files import write_atomically
from tallow.system.places import config_dir
from tallow.system.posix import start_detached

_USUAL_INTERVAL_SECONDS = 60
_LONGEST_INTERVAL_SECONDS = 3600
_MODULE = "tallow.meter.export.background"
_POLL_SECONDS = 0.25
# After a run's end nothing else may come to export it, so a failure is tried again.
_RETRY_INTERVALS = (1, 5, 15)
# A reply may still be on its way when the last hook of a turn fires.
_INTERVALS_UNTIL_QUIET = 1.5


def interval_seconds() -> float | None:
    """Return the time between exports, or None if the export is off.

    It reads the user's file without the settings' models, which are slow to load.
    """
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        text = (config_dir() / "config.toml").read_text(encoding="utf-8-sig")
        if "export" in text and (table := tomllib.loads(text)["export"])["endpoint"]:
            seconds = float(table.get("interval_s", _USUAL_INTERVAL_SECONDS))
            return max(1, min(_LONGEST_INTERVAL_SECONDS, seconds))
    return None


def start(data_directory: Path, run_lock: Path | None = None) -> None:
    """If the export is on, export while this lock is held and after, or else once in a while."""
    if interval_seconds():
        arguments = [str(each) for each in (data_directory, run_lock) if each]
        with suppress(OSError, subprocess.SubprocessError):
            log = export_folder(data_directory) / "log"
            start_detached(_MODULE, arguments, log=log, locks=())


def start_when_due(mark: str) -> None:
    """Start an export of the user's own sessions, and date the mark to when the next may start."""
    due = time.time() + (interval_seconds() or _USUAL_INTERVAL_SECONDS)
    with suppress(OSError):
        Path(mark).touch()
        os.utime(mark, (due, due))
        start(Path(mark).parent)


def export_folder(data_directory: Path) -> Path:
    (folder := data_directory / "export").mkdir(mode=0o700, exist_ok=True)
    return folder


def has_extra() -> bool:
    with suppress(ImportError):
        needed = "opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http"
        return all(map(find_spec, needed))
    return False


def remember_python(data_directory: Path) -> None:
    """Note this installation, which has the extra, for one that has not: the extension's."""
    if _remembered_python(data_directory) != sys.executable:
        write_atomically(export_folder(data_directory) / "python", os.fsencode(sys.executable))


def _remembered_python(data_directory: Path) -> str | None:
    with suppress(OSError):
        python = os.fsdecode((data_directory / "export" / "python").read_bytes())
        return python if os.access(python, os.X_OK) else None
    return None


def _follow_a_run(data_directory: Path, run_lock: Path) -> None:
    exported_at = time.monotonic()
    interval = interval_seconds()
    while interval and locks.is_held(run_lock):
        time.sleep(_POLL_SECONDS)
        if time.monotonic() - exported_at > interval:
            _export(data_directory)
            exported_at, interval = time.monotonic(), interval_seconds()
    for intervals in (0, *_RETRY_INTERVALS):
        time.sleep(intervals * min(interval or 0, _USUAL_INTERVAL_SECONDS))
        if _export(data_directory):
            return


def _export(data_directory: Path, *options: str) -> bool:
    """Export in a process of its own, and return whether nothing is left to do."""
    if not (interval_seconds() and data_directory.exists()):
        return True
    python = (not has_extra() and _remembered_python(data_directory)) or sys.executable
    command = [python, "-I", "-m", "tallow.meter.export.exporter", str(data_directory), *options]
    return subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode == 0


if __name__ == "__main__":
    if len(sys.argv) > 2:
        _follow_a_run(Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        time.sleep(_INTERVALS_UNTIL_QUIET * (interval_seconds() or 0))
        _export(Path(sys.argv[1]), "--read-logs")
