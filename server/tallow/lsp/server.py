"""The language server: wiring."""

import logging
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tallow.lsp.commands import Commands
from tallow.lsp.watch import Watch


def serve() -> None:
    logging.basicConfig(level=logging.WARNING)  # To stderr, since stdout carries the protocol.
    server = LanguageServer(
        "tallow", version("tallow"), text_document_sync_kind=types.TextDocumentSyncKind.None_
    )
    commands = Commands(server)
    watch = Watch(server, commands.offer)

    @server.feature(types.INITIALIZED)
    def start_watching(params: types.InitializedParams) -> None:
        commands.folder = _first_folder(server)
        watch.start(commands.folder)

    @server.feature(types.SHUTDOWN)
    async def stop_watching(params: None) -> None:
        await watch.stop()

    server.start_io()


def _first_folder(server: LanguageServer) -> Path | None:
    workspace = server.workspace
    uri = next((folder.uri for folder in workspace.folders.values()), workspace.root_uri)
    path = to_fs_path(uri) if uri else None
    return Path(path) if path else None
