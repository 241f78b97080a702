"""The requests about an open file. A file that is not Tallow's gets an empty answer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.lsp import in_backlog, in_settings
from tallow.lsp.buffers import real_path
from tallow.lsp.positions import Positions
from tallow.lsp.reader import Reader
from tallow.lsp.watch import Watch


@dataclass(frozen=True)
class _Feature:
    in_backlog: Callable[[Reader, Path, Positions, Any], object] | None = None
    in_settings: Callable[[Positions, Any], object] | None = None


_FEATURES = {
    types.TEXT_DOCUMENT_CODE_LENS: _Feature(in_backlog.lenses),
    types.TEXT_DOCUMENT_INLAY_HINT: _Feature(in_backlog.hints),
    types.TEXT_DOCUMENT_HOVER: _Feature(in_backlog.hover, in_settings.hover),
    types.TEXT_DOCUMENT_COMPLETION: _Feature(None, in_settings.complete),
}


def register_features(server: LanguageServer, watch: Watch) -> None:
    for method, feature in _FEATURES.items():
        _register(server, watch, method, feature)


def _register(server: LanguageServer, watch: Watch, method: str, feature: _Feature) -> None:
    def answer(reader: Reader, params: Any) -> object:
        path = real_path(params.text_document.uri)
        if path is None or (text := reader.files.buffers.get(path)) is None:
            return None
        encoding = server.workspace.position_encoding
        if feature.in_settings and path == reader.files.settings_path.resolve():
            return feature.in_settings(Positions(text, encoding), params)
        if feature.in_backlog and (backlog := reader.open_backlogs().get(path)):
            return feature.in_backlog(reader, backlog, Positions(text, encoding), params)
        return None

    @server.feature(method)
    async def handle(params: Any) -> object:
        return await watch.ask(lambda reader: answer(reader, params))
