"""Keep the log watcher running. It is a process, so that no scan holds this one's GIL."""

import subprocess
import sys
import time
from pathlib import Path

_RESTART_SECONDS = 30


class LogWatcher:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._process: subprocess.Popen[bytes] | None = None
        self._may_start_at = 0.0

    def keep_running(self) -> None:
        is_running = self._process and self._process.poll() is None
        if is_running or time.monotonic() < self._may_start_at:
            return
        self.stop()
        self._may_start_at = time.monotonic() + _RESTART_SECONDS
        # It ends when this pipe closes, however the server dies.
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-m", "tallow.meter.watcher", self._root],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        )

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.communicate()
        self._process, self._may_start_at = None, 0
