"""The editor's commands. Each returns at once, and what comes of it is told in a message."""

import asyncio
import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pygls.lsp.server import LanguageServer

from tallow.config.load import SETTINGS_FILE
from tallow.lsp.advice import FromPalette, with_editors_advice
from tallow.lsp.client import abilities_of, show_file, show_notice, show_refusal
from tallow.lsp.context import Abilities, Notification, Place, Result, open_project, parse_argument
from tallow.lsp.window import Search, Window, open_files
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.system.errors import RefusedError, TallowError
from tallow.views.buttons import (
    ACTIONS,
    Action,
    Command,
    NightAction,
    OpenFile,
    SetUpAction,
    TextAction,
    TrialAction,
)
from tallow.views.editor.day import DayWatch
from tallow.views.editor.notices import Notice
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import offers_to_raise

_USE_FILES = {
    *(Command.ADOPT, Command.UNDO, Command.RUN_NIGHT, Command.MARK_REVIEWED),
    *(Command.HOOKS, Command.DAY_BUDGET, Command.TRIAL, Command.LIST_TASKS),
    Command.CHOOSE_BACKLOG,
}
"""The commands that must know of unsaved edits to the files that they read or write."""

logger = logging.getLogger(__name__)


class Commands:
    def __init__(self, server: LanguageServer, folder: Path | None) -> None:
        self._server, self._folder = server, folder
        self._tasks: set[asyncio.Task[None]] = set()
        self._search = Search()
        self._seen_saved: dict[Path, str] = {}
        for command in Command:
            self._register(command)

    def stop(self) -> None:
        """End a search for tasks, which would keep the server from exiting."""
        self._search.stop.set()

    def show(self, result: Result) -> None:
        """Show a result in the editor. A click on a notice's button begins another command."""
        if isinstance(result, Notice):
            notice = with_editors_advice(result, abilities_of(self._server))
            show_notice(self._server, notice, self._click)
        elif isinstance(result, Path):
            show_file(self._server, result)
        elif isinstance(result, Place):
            show_file(self._server, result.path, result.line)
        elif isinstance(result, Notification):
            self._server.protocol.notify(result.method, result.params)
        elif abilities_of(self._server).dialogs:
            self._server.protocol.notify("tallow/dialog", result.as_json())
        elif plain := result.as_notice():
            self.show(plain)

    def _register(self, command: Command) -> None:
        @self._server.command(command)
        def begin(*arguments: Any) -> None:
            self._begin(command, arguments)

    def _click(self, action: Action) -> None:
        if not isinstance(action, FromPalette):
            self._begin(action.command, [action.arguments()])
        elif action.is_the_servers:
            self._begin(Command(action.name), [])
        else:
            self._server.protocol.notify("tallow/runCommand", {"command": action.name})

    def _begin(self, command: Command, arguments: Sequence[object]) -> None:
        async def execute_and_show() -> None:
            able = abilities_of(self._server)
            files = await open_files(self._server, able) if command in _USE_FILES else ({}, {})
            in_loop = asyncio.get_running_loop().call_soon_threadsafe
            window = Window(
                *files, self._seen_saved, lambda it: in_loop(self.show, it), self._search
            )
            work = partial(execute, command, arguments, self._folder, able, window)
            for result in await asyncio.to_thread(work):
                if isinstance(result, Notice) and result.severity == "error":
                    show_refusal(self._server, with_editors_advice(result, able), self._click)
                else:
                    self.show(result)

        task = asyncio.create_task(execute_and_show())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def execute(
    command: Command,
    arguments: Sequence[object],
    folder: Path | None,
    able: Abilities,
    window: Window | None = None,
) -> Sequence[Result]:
    """Carry out a command, and return what to show. A failure becomes a notice."""
    try:
        with open_project(folder) as (store, project):
            if command is Command.RAISE_BUDGET and not any(arguments):
                of_day = DayWatch(ProjectFiles(project.root)).offers_to_raise(store)
                return offers_to_raise(store, project, of_day)
            action = parse_argument(ACTIONS[command], arguments)
            return _carry_out(store, project, action, able, window or Window())
    except TallowError as error:
        return [Notice(str(error), "error")]
    except Exception as error:
        logger.exception("%s failed.", command)
        return [Notice(f"{command} failed: {error}. The server's log has the details.", "error")]


def _carry_out(
    store: Store, project: Project, action: Action, able: Abilities, window: Window
) -> Sequence[Result]:
    """Load only the code that the action needs, so that an idle window never holds an engine."""
    if isinstance(action, NightAction):
        from tallow.lsp import night_commands

        return night_commands.carry_out(store, project, action, able, window)
    if isinstance(action, TrialAction):
        from tallow.lsp import trial_commands

        return trial_commands.carry_out(store, project, action, window)
    if isinstance(action, SetUpAction):
        from tallow.lsp import set_up_commands

        return set_up_commands.carry_out(store, project, action, able, window)
    if isinstance(action, OpenFile):
        return [_open_file(project, action)]
    if isinstance(action, TextAction):
        from tallow.lsp import cockpit

        return [cockpit.show_text(store, project, action, able)]
    from tallow.lsp import run_commands

    return run_commands.carry_out(store, project, action, able)


def _open_file(project: Project, wanted: OpenFile) -> Result:
    """Return the place. A project with no settings gets an empty file to write them in."""
    path = project.root / wanted.path
    if wanted.path == SETTINGS_FILE and not os.path.lexists(path):
        path.touch()
    if not path.is_file():
        raise RefusedError(f"There is no file at {path}.")
    return Place(path, wanted.line) if wanted.line else path
