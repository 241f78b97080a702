"""The server's entry point. It answers `initialize` before it loads the rest of Tallow."""

import logging
from collections.abc import Callable, Generator
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from tallow.lsp.plain_json import new_converter

COMMANDS = (
    "tallow.run",
    "tallow.runNight",
    "tallow.sweep",
    "tallow.resume",
    "tallow.stop",
    "tallow.answer",
    "tallow.showSession",
    "tallow.showDiff",
    "tallow.showReport",
    "tallow.raiseBudget",
    "tallow.reviewProposal",
    "tallow.adopt",
    "tallow.undo",
    "tallow.discard",
)
"""The names in `handlers.HANDLERS`, which loads the engines. A test keeps the two the same."""


def serve() -> None:
    logging.basicConfig(level=logging.WARNING)  # To stderr, since stdout carries the protocol.
    new_server().start_io()


def new_server(converter_factory: Callable[[], Any] = new_converter) -> LanguageServer:
    # Whole texts, since pygls would apply an edit by lines that also end at U+2028.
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
        # On the loop, so that the next message waits until its handler is there.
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
        offered.execute_command_provider = types.ExecuteCommandOptions(commands=COMMANDS)
        offered.code_lens_provider = types.CodeLensOptions()
        offered.inlay_hint_provider = offered.hover_provider = True
        offered.code_action_provider = types.CodeActionOptions(
            code_action_kinds=[types.CodeActionKind.QuickFix]
        )
        offered.completion_provider = types.CompletionOptions(trigger_characters=["[", '"'])
        return result
