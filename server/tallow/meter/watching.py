"""Keep a watcher of agents' logs going in a thread, and give its long scans to a process."""

import json
import logging
import subprocess
import sys
import threading
from pathlib import Path

from tallow.agents.logs import Log
from tallow.meter.watcher import Coverage, Watcher
from tallow.store.database import Store

_LOOK_SECONDS = 0.3
_RESTART_SECONDS = 30
_SCAN_POLL_SECONDS = 0.05
_STOP_SECONDS = 1

logger = logging.getLogger(__name__)


class Watching:
    """A thread that indexes a project's logs until it is stopped. It outlasts any failure."""

    def __init__(self, root: Path, *, everywhere: bool) -> None:
        self._root, self.is_everywhere = root, everywhere
        self._stopped = threading.Event()
        self._watcher: Watcher | None = None
        self._failure = ""
        # It may be waiting for a locked store, and that must not keep the process from ending.
        self._thread = threading.Thread(target=self._keep_watching, daemon=True)
        self._thread.start()

    @property
    def coverage(self) -> Coverage:
        if self._failure:
            return Coverage(is_behind=False, failure=self._failure)
        return self._watcher.coverage if self._watcher else Coverage()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(_STOP_SECONDS)

    def _keep_watching(self) -> None:
        while not self._stopped.is_set():
            try:
                self._watch()
            except Exception as error:
                self._failure = str(error) or type(error).__name__
                logger.exception("Cannot read the agents' logs. It will be tried again.")
                self._stopped.wait(_RESTART_SECONDS)

    def _watch(self) -> None:
        with Store() as store:
            watcher = Watcher(store, self._root, self._scan, everywhere=self.is_everywhere)
            self._watcher = watcher
            watcher.look()
            self._failure = ""
            while not self._stopped.wait(_LOOK_SECONDS):
                watcher.look()

    def _scan(self, logs: list[Log]) -> None:
        command = [sys.executable, "-I", "-m", "tallow.meter.long_scan"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
            if child.stdin:
                child.stdin.write(json.dumps(logs).encode())
                child.stdin.close()
            while child.poll() is None:
                if self._stopped.wait(_SCAN_POLL_SECONDS):
                    child.terminate()
                    return
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
