"""The server's entry point. It answers `initialize` before it loads the rest of Tallow."""

import logging
from collections.abc import Callable, Generator
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from tallow.lsp.wire import new_converter
from tallow.system.versions import why_sqlite_is_too_old
from tallow.views.buttons import Command


def serve() -> None:
    logging.basicConfig(level=logging.WARNING)  # Logs go to stderr; stdout is the protocol.
    new_server().start_io()


def new_server(converter_factory: Callable[[], Any] = new_converter) -> LanguageServer:
    # Editors send whole texts, since pygls would apply an edit by lines that also end at U+2028.
    sync = types.TextDocumentSyncKind.Full
    server = LanguageServer(
        "tallow",
        version("tallow"),
        text_document_sync_kind=sync,
        protocol_cls=_Protocol,
        converter_factory=converter_factory,
    )

    @server.feature(types.INITIALIZED)
    def load(params: types.InitializedParams) -> None:
        if cause := why_sqlite_is_too_old():
            server.window_show_message(types.ShowMessageParams(types.MessageType.Error, cause))
        # This blocks the loop, so that the next message waits until its handler is there.
        from tallow.lsp.server import attach

        attach(server)

    return server


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.INITIALIZE)
    def lsp_initialize(
        self, params: types.InitializeParams
    ) -> Generator[Any, Any, types.InitializeResult]:
        result: types.InitializeResult = yield from super().lsp_initialize(params)
        offered = result.capabilities
        offered.execute_command_provider = types.ExecuteCommandOptions(commands=[*Command])
        offered.code_lens_provider = types.CodeLensOptions()
        offered.inlay_hint_provider = offered.hover_provider = True
        offered.code_action_provider = types.CodeActionOptions(
            code_action_kinds=[types.CodeActionKind.QuickFix]
        )
        offered.completion_provider = types.CompletionOptions(trigger_characters=["[", '"'])
        return result
