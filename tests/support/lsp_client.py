"""An LSP session with the real `tallow lsp`, which remembers all that it was told."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import LanguageClient, client_capabilities

from tests.support.project import TALLOW

TIMEOUT_SECONDS = 120


@asynccontextmanager
async def lsp_session(folder, *, env=None):
    """`folder` may be None, as in a window with nothing open."""
    session = Session()
    await session.client.start_io(TALLOW, "lsp", env=env, cwd=folder)
    folders = folder and [types.WorkspaceFolder(uri=folder.as_uri(), name=folder.name)]
    try:
        await session.client.initialize_session(
            types.InitializeParams(
                capabilities=client_capabilities("visual-studio-code"), workspace_folders=folders
            )
        )
        await session.until(lambda: session.status)
        yield session
    finally:
        await asyncio.wait_for(session.close(), TIMEOUT_SECONDS)


@dataclass
class Message:
    text: str
    type: types.MessageType
    buttons: list[str]
    answer: asyncio.Future | None = None

    def click(self, start_of_title):
        [title] = [title for title in self.buttons if title.startswith(start_of_title)]
        self.answer.set_result(types.MessageActionItem(title=title))


class Session:
    def __init__(self):
        self.client = LanguageClient()
        self.status = None
        self.messages = []
        self.opened = []
        self.published = []
        """(time of arrival, path, diagnostics), oldest first."""

        @self.client.feature("tallow/status")
        def on_status(params):
            self.status = params

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def on_diagnostics(params):
            self.published.append((time.time(), Path(to_fs_path(params.uri)), params.diagnostics))

        @self.client.feature(types.WINDOW_SHOW_DOCUMENT)
        def on_document(params):
            self.opened.append(Path(to_fs_path(params.uri)))
            return types.ShowDocumentResult(success=True)

        @self.client.feature(types.WINDOW_SHOW_MESSAGE)
        def on_message(params):
            self.messages.append(Message(params.message, params.type, []))

        @self.client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
        async def on_question(params):
            buttons = [action.title for action in params.actions]
            message = Message(params.message, params.type, buttons, asyncio.Future())
            self.messages.append(message)
            return await message.answer

    async def close(self):
        await self.client.shutdown_async(None)
        # pygls cannot stop with a question open. The server has shut down, and hears no answer.
        for message in self.messages:
            if message.answer and not message.answer.done():
                message.answer.set_result(None)
        await asyncio.sleep(0.01)
        self.client.exit(None)
        await self.client.stop()

    def diagnostics(self, path, code=None):
        latest = {file: diagnostics for _, file, diagnostics in self.published}
        return [each for each in latest.get(path, []) if code in (None, each.code)]

    def said(self, text):
        return [message for message in self.messages if text in message.text]

    async def execute(self, command, *arguments):
        params = types.ExecuteCommandParams(command=command, arguments=list(arguments))
        await self.client.workspace_execute_command_async(params)

    async def until(self, condition):
        """What `condition` returns, as soon as that is true."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, (self.status, self.messages, self.published[-3:])
            await asyncio.sleep(0.02)
        return result
