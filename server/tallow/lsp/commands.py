"""The editor's commands. Each returns at once, and what comes of it is told in a message."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pygls.lsp.server import LanguageServer

from tallow.lsp.documents import ask, draws_cockpit, show_file, show_review, show_text
from tallow.lsp.messages import show_notice
from tallow.lsp.start import COMMANDS
from tallow.runs.project import Project, find_project
from tallow.store.database import Store
from tallow.store.questions import Question
from tallow.system.errors import RefusedError, TallowError
from tallow.views.editor.notices import Notice
from tallow.views.editor.story_texts import Text

if TYPE_CHECKING:
    from tallow.lsp.handlers import Result

logger = logging.getLogger(__name__)


class Commands:
    def __init__(self, server: LanguageServer) -> None:
        self.folder: Path | None = None
        self._server = server
        self._tasks: set[asyncio.Task[None]] = set()
        for name in COMMANDS:
            self._register(name)

    def offer(self, notice: Notice) -> None:
        """Show a notice, whose buttons are commands."""
        if notice.opens:
            show_file(self._server, notice.opens)
        show_notice(
            self._server, notice, lambda each: self._begin(each.command, [each.arguments()])
        )

    def _register(self, name: str) -> None:
        @self._server.command(name)
        def begin(*arguments: Any) -> None:
            self._begin(name, arguments)

    def _begin(self, name: str, arguments: Sequence[object]) -> None:
        async def carry_out() -> None:
            as_files = not draws_cockpit(self._server)
            for result in await asyncio.to_thread(_execute, name, self.folder, arguments, as_files):
                self._show(result)

        task = asyncio.create_task(carry_out())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _show(self, result: Result) -> None:
        if isinstance(result, Notice):
            self.offer(result)
        elif isinstance(result, Question):
            ask(self._server, result)
        elif isinstance(result, Path):
            show_file(self._server, result)
        elif isinstance(result, Text):
            show_text(self._server, result)
        else:
            show_review(self._server, result)


def _execute(
    name: str, folder: Path | None, arguments: Sequence[object], as_files: bool
) -> Sequence[Result]:
    from tallow.lsp.handlers import HANDLERS  # A window that starts nothing never loads an engine.

    try:
        if folder is None:
            raise RefusedError("Open the folder of a git project first.")
        project = find_project(folder)
        with Store() as store:
            return [
                _as_file(store, project, each) if as_files and isinstance(each, Text) else each
                for each in HANDLERS[name](store, project, arguments)
            ]
    except TallowError as error:
        return [Notice(str(error), "error", [])]
    except Exception as error:
        logger.exception("%s failed.", name)
        return [Notice(f"{name} failed: {error}. The server's log has the details.", "error", [])]


def _as_file(store: Store, project: Project, text: Text) -> Path:
    from tallow.views.editor.story_texts import write_text

    return write_text(store, project, text)
