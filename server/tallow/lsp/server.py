"""Wire the language server's parts together. `start.py` loads this after `initialize`."""

import asyncio
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tallow.lsp.commands import Commands
from tallow.lsp.features import register_features
from tallow.lsp.watch import Watch
from tallow.lsp.wire import real_path
from tallow.meter.prices import keep_price_table_out
from tallow.meter.watcher import Coverage

REQUESTS = ("tallow/overview", "tallow/menu", "tallow/text", "tallow/spend", "tallow/proposed")


def attach(server: LanguageServer) -> None:
    keep_price_table_out()
    folder = _first_folder(server)
    commands = Commands(server, folder)
    watch = Watch(server, commands.show)
    register_features(server, watch)
    for method in REQUESTS:
        _register_request(server, method, folder, watch)

    def note_open_texts(params: Any) -> None:
        opened = server.workspace.text_documents.values()
        watch.set_buffers({path: each.source for each in opened if (path := real_path(each.uri))})

    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(note_open_texts)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(note_open_texts)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(note_open_texts)

    @server.feature(types.SHUTDOWN)
    async def stop_watching(params: None) -> None:
        commands.stop()
        await watch.stop()

    watch.start(folder)


def _first_folder(server: LanguageServer) -> Path | None:
    workspace = server.workspace
    uri = next((folder.uri for folder in workspace.folders.values()), workspace.root_uri)
    path = to_fs_path(uri) if uri else None
    return Path(path) if path else None


def _register_request(
    server: LanguageServer, method: str, folder: Path | None, watch: Watch
) -> None:
    def answer(params: Any, coverage: Coverage | None) -> dict[str, object]:
        from tallow.lsp import cockpit  # Only an editor that draws the cockpit pays to load it.

        # pygls hands over an object as a named tuple.
        members = params._asdict() if hasattr(params, "_asdict") else params
        return cockpit.answer(method, folder, members, coverage)

    @server.feature(method)
    async def handle(params: Any) -> dict[str, object]:
        coverage = await watch.ask(lambda reader: reader.own.coverage)
        return await asyncio.to_thread(answer, params, coverage)
