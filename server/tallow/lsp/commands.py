"""The editor's commands. Each returns at once, and what comes of it is told in a message."""

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pygls.lsp.server import LanguageServer

from tallow.lsp.client import abilities_of, show_file, show_notice
from tallow.lsp.context import Abilities, Result, open_project, parse_argument
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.system.errors import TallowError
from tallow.views.buttons import ACTIONS, Action, Command, NightAction, TextAction
from tallow.views.editor.day import DayWatch
from tallow.views.editor.notices import Notice
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import offers_to_raise

logger = logging.getLogger(__name__)


class Commands:
    def __init__(self, server: LanguageServer, folder: Path | None) -> None:
        self._server, self._folder = server, folder
        self._tasks: set[asyncio.Task[None]] = set()
        for command in Command:
            self._register(command)

    def show(self, result: Result) -> None:
        """Show a result in the editor. A click on a notice's button begins another command."""
        if isinstance(result, Notice):
            show_notice(self._server, result, self._click)
        elif isinstance(result, Path):
            show_file(self._server, result)
        else:
            self._server.protocol.notify(result.method, result.params)

    def _register(self, command: Command) -> None:
        @self._server.command(command)
        def begin(*arguments: Any) -> None:
            self._begin(command, arguments)

    def _click(self, action: Action) -> None:
        self._begin(action.command, [action.arguments()])

    def _begin(self, command: Command, arguments: Sequence[object]) -> None:
        async def execute_and_show() -> None:
            able = abilities_of(self._server)
            for result in await asyncio.to_thread(execute, command, arguments, self._folder, able):
                self.show(result)

        task = asyncio.create_task(execute_and_show())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def execute(
    command: Command, arguments: Sequence[object], folder: Path | None, able: Abilities
) -> Sequence[Result]:
    """Carry out a command, and return what to show. A failure becomes a notice."""
    try:
        with open_project(folder) as (store, project):
            if command is Command.RAISE_BUDGET and not any(arguments):
                of_day = DayWatch(ProjectFiles(project.root)).offers_to_raise(store)
                return offers_to_raise(store, project, of_day)
            return _carry_out(store, project, parse_argument(ACTIONS[command], arguments), able)
    except TallowError as error:
        return [Notice(str(error), "error")]
    except Exception as error:
        logger.exception("%s failed.", command)
        return [Notice(f"{command} failed: {error}. The server's log has the details.", "error")]


def _carry_out(store: Store, project: Project, action: Action, able: Abilities) -> Sequence[Result]:
    """Load only the code that the action needs, so that an idle window never holds an engine."""
    if isinstance(action, NightAction):
        from tallow.lsp import night_commands

        return night_commands.carry_out(store, project, action, able)
    if isinstance(action, TextAction):
        from tallow.lsp import cockpit

        return [cockpit.show_text(store, project, action, able)]
    from tallow.lsp import run_commands

    return run_commands.carry_out(store, project, action, able)
