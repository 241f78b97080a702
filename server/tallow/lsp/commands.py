"""The editor's commands. Each returns at once, and what comes of it is told in a message."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pygls.lsp.server import LanguageServer

from tallow.lsp.arguments import RaiseArgument, RunArgument, StoriesArgument, parse_argument
from tallow.lsp.messages import show_notice
from tallow.runs.caps import raise_cap
from tallow.runs.project import Project, find_project
from tallow.runs.resume import resume
from tallow.runs.stop import stop
from tallow.runs.stories import start_stories
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.stories.selection import Selection
from tallow.system.errors import RefusedError, TallowError
from tallow.views.editor import offers_to_raise
from tallow.views.notices import Notice, opening_notices

Handler = Callable[[Store, Project, Sequence[object]], list[Notice]]

logger = logging.getLogger(__name__)


class Commands:
    def __init__(self, server: LanguageServer) -> None:
        self.folder: Path | None = None
        self._server = server
        self._tasks: set[asyncio.Task[None]] = set()
        for name in _HANDLERS:
            self._register(name)

    def offer(self, notice: Notice) -> None:
        """Show a notice, whose buttons are commands."""
        show_notice(self._server, notice, lambda each: self._begin(each.command, [each.argument]))

    def _register(self, name: str) -> None:
        @self._server.command(name)
        def begin(*arguments: Any) -> None:
            self._begin(name, arguments)

    def _begin(self, name: str, arguments: Sequence[object]) -> None:
        async def carry_out() -> None:
            for notice in await asyncio.to_thread(_execute, name, self.folder, arguments):
                self.offer(notice)

        task = asyncio.create_task(carry_out())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _execute(name: str, folder: Path | None, arguments: Sequence[object]) -> list[Notice]:
    try:
        if folder is None:
            raise RefusedError("Open the folder of a git project first.")
        project = find_project(folder)
        with Store() as store:
            return _HANDLERS[name](store, project, arguments)
    except TallowError as error:
        return [Notice(str(error), "error", [])]
    except Exception as error:
        logger.exception("%s failed.", name)
        return [Notice(f"{name} failed: {error}. The server's log has the details.", "error", [])]


def _run(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    wanted = parse_argument(StoriesArgument, arguments)
    selection = Selection(wanted.story, wanted.epic, wanted.max_stories)
    return opening_notices(store, start_stories(store, project, selection).id)


def _resume(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    run = resume(store, project, parse_argument(RunArgument, arguments).run)
    return opening_notices(store, run.id)


def _stop(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    run = stop(store, project, parse_argument(RunArgument, arguments).run)
    if run.state is State.STOPPED:
        return [Notice(f"Run {run.id} is stopped, and can be resumed.", "info", [])]
    return [Notice(f"There is nothing to stop: run {run.id} is {run.state}.", "info", [])]


def _raise_budget(store: Store, project: Project, arguments: Sequence[object]) -> list[Notice]:
    if not any(arguments):
        return offers_to_raise(store, project)
    wanted = parse_argument(RaiseArgument, arguments)
    raise_cap(store, project, wanted.limit, wanted.tokens, wanted.story)
    return []


_HANDLERS: dict[str, Handler] = {
    "tallow.run": _run,
    "tallow.resume": _resume,
    "tallow.stop": _stop,
    "tallow.raiseBudget": _raise_budget,
}
