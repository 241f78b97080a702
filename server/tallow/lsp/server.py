"""The language server: wiring. `start.py` loads it once `initialize` has been answered."""

from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tallow.lsp.buffers import follow_buffers
from tallow.lsp.cockpit import serve_cockpit
from tallow.lsp.commands import Commands
from tallow.lsp.features import register_features
from tallow.lsp.quick_fixes import register_quick_fixes
from tallow.lsp.watch import Watch


def attach(server: LanguageServer) -> None:
    commands = Commands(server)
    commands.folder = _first_folder(server)
    watch = Watch(server, commands.offer)
    follow_buffers(server, watch.set_buffers)
    register_features(server, watch)
    serve_cockpit(server, commands.folder)
    register_quick_fixes(server, watch)

    @server.feature(types.SHUTDOWN)
    async def stop_watching(params: None) -> None:
        await watch.stop()

    watch.start(commands.folder)


def _first_folder(server: LanguageServer) -> Path | None:
    workspace = server.workspace
    uri = next((folder.uri for folder in workspace.folders.values()), workspace.root_uri)
    path = to_fs_path(uri) if uri else None
    return Path(path) if path else None
