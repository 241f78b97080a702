"""The editor's commands. Each returns at once, and what comes of it is told in a message."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pygls.lsp.server import LanguageServer

from tallow.lsp.documents import show_file, show_review
from tallow.lsp.handlers import HANDLERS
from tallow.lsp.messages import show_notice
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.system.errors import RefusedError, TallowError
from tallow.views.notices import Notice

if TYPE_CHECKING:
    from tallow.views.review import Review

logger = logging.getLogger(__name__)


class Commands:
    def __init__(self, server: LanguageServer) -> None:
        self.folder: Path | None = None
        self._server = server
        self._tasks: set[asyncio.Task[None]] = set()
        for name in HANDLERS:
            self._register(name)

    def offer(self, notice: Notice) -> None:
        """Show a notice, whose buttons are commands."""
        if notice.opens:
            show_file(self._server, notice.opens)
        show_notice(self._server, notice, lambda each: self._begin(each.command, [each.argument]))

    def _register(self, name: str) -> None:
        @self._server.command(name)
        def begin(*arguments: Any) -> None:
            self._begin(name, arguments)

    def _begin(self, name: str, arguments: Sequence[object]) -> None:
        async def carry_out() -> None:
            for result in await asyncio.to_thread(_execute, name, self.folder, arguments):
                if isinstance(result, Notice):
                    self.offer(result)
                else:
                    show_review(self._server, result)

        task = asyncio.create_task(carry_out())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _execute(
    name: str, folder: Path | None, arguments: Sequence[object]
) -> Sequence[Notice | Review]:
    try:
        if folder is None:
            raise RefusedError("Open the folder of a git project first.")
        project = find_project(folder)
        with Store() as store:
            return HANDLERS[name](store, project, arguments)
    except TallowError as error:
        return [Notice(str(error), "error", [])]
    except Exception as error:
        logger.exception("%s failed.", name)
        return [Notice(f"{name} failed: {error}. The server's log has the details.", "error", [])]
