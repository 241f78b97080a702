"""Poll the store and the project's files, and tell the editor what has changed."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pygls.lsp.server import LanguageServer

from tallow.lsp.diagnostics import publish_changes
from tallow.runs.project import Project, find_project
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system.errors import RefusedError
from tallow.views.editor import EditorView, Finding, view_project
from tallow.views.history import History
from tallow.views.notices import Notice, claim_notices
from tallow.views.project_files import ProjectFiles
from tallow.views.status_bar import HIDDEN, StatusBar

_LIVE_POLL_SECONDS = 0.05
_IDLE_POLL_SECONDS = 0.25
# A saved file or a dead worker changes nothing in the store, so these are looked for on a timer.
_FULL_LOOK_SECONDS = 1
_NO_PROJECT_SECONDS = 3

logger = logging.getLogger(__name__)


class Watch:
    def __init__(self, server: LanguageServer, show_notice: Callable[[Notice], None]) -> None:
        self._server = server
        self._show_notice = show_notice
        self._status: StatusBar | None = None
        self._findings: list[Finding] = []
        self._stopping = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self, folder: Path | None) -> None:
        if folder is None:
            self._show_status(HIDDEN)
        else:
            self._task = asyncio.create_task(self._poll(folder))

    async def stop(self) -> None:
        """Lets the current look finish, since a notice that it has claimed must be shown."""
        self._stopping.set()
        if self._task:
            await self._task

    async def _poll(self, folder: Path) -> None:
        reader: _Reader | None = None
        while not self._stopping.is_set():
            try:
                reader = reader or await asyncio.to_thread(_open, folder)
                if reader:
                    await self._look(reader, folder)
                else:
                    self._show_status(HIDDEN)
            except Exception as error:
                self._show_failure(error)
            with suppress(TimeoutError):
                pause_seconds = self._poll_seconds() if reader else _NO_PROJECT_SECONDS
                await asyncio.wait_for(self._stopping.wait(), pause_seconds)
        if reader:
            await asyncio.to_thread(reader.store.close)

    async def _look(self, reader: "_Reader", folder: Path) -> None:
        if view := await asyncio.to_thread(reader.view_if_due):
            publish_changes(self._server, folder, self._findings, view.findings)
            self._findings = view.findings
            self._show_status(view.status)
            for notice in await asyncio.to_thread(claim_notices, reader.store, reader.project):
                self._show_notice(notice)

    def _poll_seconds(self) -> float:
        is_live = self._status and self._status.state is State.RUNNING
        return _LIVE_POLL_SECONDS if is_live else _IDLE_POLL_SECONDS

    def _show_failure(self, error: Exception) -> None:
        status = StatusBar("Tallow: cannot show runs", str(error), "error")
        if status != self._status:
            logger.error("Cannot read the project's state.", exc_info=error)
        self._show_status(status)

    def _show_status(self, status: StatusBar) -> None:
        if status != self._status:
            self._status = status
            params = {"text": status.text, "tooltip": status.tooltip, "severity": status.severity}
            pending = {"proposals": list(status.proposal_ids)}
            self._server.protocol.notify("tallow/status", params | pending)


class _Reader:
    """Blocks, so it is called in threads, one at a time."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = Store()
        self._files = ProjectFiles(project.root)
        self._history = History(project.id)
        self._seen_version: int | None = None
        self._due_at = 0.0

    def view_if_due(self) -> EditorView | None:
        version = self.store.data_version()
        if version == self._seen_version and time.monotonic() < self._due_at:
            return None
        self._seen_version, self._due_at = version, time.monotonic() + _FULL_LOOK_SECONDS
        if (project_id := self.project.id) != self._history.project_id:
            self._history = History(project_id)
        return view_project(self.store, self._history, self._files)


def _open(folder: Path) -> _Reader | None:
    try:
        project = find_project(folder)
    except RefusedError:
        return None
    return _Reader(project)
