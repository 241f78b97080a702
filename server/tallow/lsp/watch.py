"""Poll the store and the project's files, and tell the editor what has changed."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from pygls.lsp.server import LanguageServer

from tallow.lsp.client import abilities_of, publish_changes
from tallow.lsp.reader import Reader
from tallow.runs.project import find_project
from tallow.store.runs import State
from tallow.system.errors import RefusedError
from tallow.views.editor.notices import Notice
from tallow.views.editor.project_view import Finding
from tallow.views.editor.status_bar import HIDDEN, StatusBar

Answer = TypeVar("Answer")

_LIVE_POLL_SECONDS = 0.05
_IDLE_POLL_SECONDS = 0.25
_NO_PROJECT_SECONDS = 3

logger = logging.getLogger(__name__)


class Watch:
    def __init__(self, server: LanguageServer, show_notice: Callable[[Notice], None]) -> None:
        self.findings: list[Finding] = []
        self._server = server
        self._show_notice = show_notice
        self._status: StatusBar | None = None
        self._marks: tuple[object, object] = [], []
        self._buffers: Mapping[Path, str] = {}
        self._reader: Reader | None = None
        # With one thread, parsing never blocks the loop and the reader needs no lock.
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._is_stopping = False
        self._woken = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self, folder: Path | None) -> None:
        if folder is None:
            self._show_status(HIDDEN)
        else:
            # This is queued now, so that it comes before the first request.
            opening = self._in_thread(lambda: self._open(folder))
            self._task = asyncio.create_task(self._poll(folder, opening))

    async def stop(self) -> None:
        """Wait for the current refresh, since a notice that it has claimed must be shown."""
        self._is_stopping = True
        self._woken.set()
        if self._task:
            await self._task

    def set_buffers(self, buffers: Mapping[Path, str]) -> None:
        """Take the texts that the editor has open, by real path. The mapping must not change."""
        self._buffers = buffers
        if self._reader:
            self._woken.set()

    async def ask(self, question: Callable[[Reader], Answer]) -> Answer | None:
        """Return what `question` reads from the project, or None if there is no project.

        A failure is logged and also gives None, since an editor would show it at each keystroke.
        """
        try:
            return await self._read(question)
        except Exception:
            logger.exception("Cannot answer a request.")
            return None

    async def _poll(self, folder: Path, opening: asyncio.Future[None] | None) -> None:
        while not self._is_stopping:
            self._woken.clear()
            try:
                if opening or not self._reader:
                    await (opening or self._in_thread(lambda: self._open(folder)))
                await self._refresh(folder)
            except Exception as error:
                self._show_failure(error)
                await self._read(Reader.make_view_due)
            opening = None
            with suppress(TimeoutError):
                async with asyncio.timeout(self._poll_seconds()):
                    await self._woken.wait()
        await self._in_thread(self._close)

    async def _refresh(self, folder: Path) -> None:
        if self._reader is None:
            self._show_status(HIDDEN)
        elif view := await self._read(Reader.view_if_due):
            publish_changes(self._server, folder, self.findings, view.findings)
            self.findings = view.findings
            self._show_status(view.status)
            # These come first, since their summary also says that the run has finished.
            has_view = abilities_of(self._server).cockpit
            for notice in await self._read(partial(Reader.claim_notices, has_view=has_view)) or ():
                self._show_notice(notice)
            if has_view:
                self._server.protocol.notify("tallow/changed", {})
                for notice in await self._read(Reader.claim_finish_notices) or ():
                    self._show_notice(notice)
            await self._refresh_marks()

    async def _refresh_marks(self) -> None:
        def marks(reader: Reader) -> tuple[object, object]:
            found = [*map(reader.marks, reader.open_backlogs().values())]
            return [each.hints for each in found], [each.lenses for each in found]

        (old_hints, old_lenses), self._marks = self._marks, await self._read(marks) or self._marks
        (hints, lenses), able = self._marks, self._server.client_capabilities.workspace
        if hints != old_hints and able and able.inlay_hint and able.inlay_hint.refresh_support:
            self._server.workspace_inlay_hint_refresh(None)
        if lenses != old_lenses and able and able.code_lens and able.code_lens.refresh_support:
            self._server.workspace_code_lens_refresh(None)

    def _read(self, question: Callable[[Reader], Answer]) -> asyncio.Future[Answer | None]:
        def answer() -> Answer | None:
            if self._reader is None:
                return None
            # It takes the newest texts, so that a queue of keystrokes is parsed once.
            self._reader.files.buffers = self._buffers
            return question(self._reader)

        return self._in_thread(answer)

    def _in_thread(self, work: Callable[[], Answer]) -> asyncio.Future[Answer]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _open(self, folder: Path) -> None:
        try:
            project = find_project(folder)
        except RefusedError:
            return
        self._reader = Reader(project)

    def _close(self) -> None:
        if reader := self._reader:
            self._reader = None
            reader.close()

    def _poll_seconds(self) -> float:
        if self._reader is None:
            return _NO_PROJECT_SECONDS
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
