"""An LSP session with the real `tallow lsp`, which remembers all that it was told."""

import asyncio
import time
from collections import Counter
from contextlib import asynccontextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from lsprotocol import types
from pygls.io_ import run_async
from pygls.uris import to_fs_path
from pytest_lsp import LanguageClient, client_capabilities

from tallow.lsp.start import new_server
from tallow.lsp.wire import new_converter
from tests.support.project import TALLOW

TIMEOUT_SECONDS = 120

# Shared, since a converter compiles code for each type that it meets.
_CONVERTER = new_converter()
# lsprotocol would take a code action that has a command for a bare command.
_CONVERTER.register_structure_hook(
    types.Command | types.CodeAction, lambda value, _: _CONVERTER.structure(value, types.CodeAction)
)
_VS_CODE = client_capabilities("visual-studio-code")


@asynccontextmanager
async def lsp_session(folder, *, env=None, encoding="utf-16", has_buttons=True):
    """`folder` may be None, as in a window with nothing open.

    The server runs in this process, unless `env` is set: then the real executable runs with it.
    """
    session = Session()
    if env is None:
        session.serve_in_process()
    else:
        await session.client.start_io(TALLOW, "lsp", env=env, cwd=folder)
    folders = folder and [types.WorkspaceFolder(uri=folder.as_uri(), name=folder.name)]
    capabilities = deepcopy(_VS_CODE)
    capabilities.general.position_encodings = [encoding]
    if not has_buttons:
        capabilities.window.show_message = None
    capabilities.workspace.inlay_hint = types.InlayHintWorkspaceClientCapabilities(True)
    try:
        result = await session.client.initialize_session(
            types.InitializeParams(capabilities=capabilities, workspace_folders=folders)
        )
        session.offered = result.capabilities
        await session.until(lambda: session.status)
        yield session
    finally:
        await asyncio.wait_for(session.close(), TIMEOUT_SECONDS)


def at(line, character=0):
    return types.Position(line=line, character=character)


class _Pipe(asyncio.StreamReader):
    write = asyncio.StreamReader.feed_data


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
        self.client = LanguageClient(converter_factory=lambda: _CONVERTER)
        self.status = None
        self.messages = []
        self.opened = []
        self.published = []
        """(time of arrival, path, diagnostics), oldest first."""
        self.refreshes = Counter()
        self._readers = []

        for method in (types.WORKSPACE_CODE_LENS_REFRESH, types.WORKSPACE_INLAY_HINT_REFRESH):
            self.client.feature(method)(lambda _, method=method: self.refreshes.update([method]))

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

    def serve_in_process(self):
        """The same bytes as over stdio, without the cost of starting Python."""
        ends = self.client.protocol, new_server(lambda: _CONVERTER).protocol
        for sender, receiver in (ends, ends[::-1]):
            sender.set_writer(pipe := _Pipe())
            self._readers.append(asyncio.create_task(run_async(Event(), pipe, receiver)))

    async def close(self):
        await self.client.shutdown_async(None)
        # pygls cannot stop with a question open. The server has shut down, and hears no answer.
        for message in self.messages:
            if message.answer and not message.answer.done():
                message.answer.set_result(None)
        await asyncio.sleep(0.01)
        for reader in self._readers:
            reader.cancel()
        if not self._readers:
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

    def open(self, path, text=None):
        text = path.read_bytes().decode() if text is None else text
        item = types.TextDocumentItem(uri=path.as_uri(), language_id="", version=0, text=text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, path, text):
        """Replace the open text, without saving."""
        document = types.VersionedTextDocumentIdentifier(uri=path.as_uri(), version=1)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def close_file(self, path):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(_document(path)))

    async def lenses(self, path):
        return await self.client.text_document_code_lens_async(
            types.CodeLensParams(_document(path))
        )

    async def hints(self, path, lines=(0, 1_000_000)):
        span = types.Range(*map(at, lines))
        params = types.InlayHintParams(text_document=_document(path), range=span)
        return await self.client.text_document_inlay_hint_async(params)

    async def hover(self, path, position):
        params = types.HoverParams(text_document=_document(path), position=position)
        return await self.client.text_document_hover_async(params)

    async def complete(self, path, position):
        params = types.CompletionParams(text_document=_document(path), position=position)
        return await self.client.text_document_completion_async(params)

    async def quick_fixes(self, path, line):
        params = types.CodeActionParams(
            text_document=_document(path),
            range=types.Range(at(line), at(line)),
            context=types.CodeActionContext(diagnostics=[]),
        )
        return await self.client.text_document_code_action_async(params)

    async def until(self, condition):
        """What `condition` returns, as soon as that is true."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, (self.status, self.messages, self.published[-3:])
            await asyncio.sleep(0.02)
        return result


def _document(path):
    return types.TextDocumentIdentifier(uri=path.as_uri())
