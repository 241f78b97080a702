"""The texts that the editor has open, saved or not."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path


def follow_buffers(server: LanguageServer, on_change: Callable[[Mapping[Path, str]], None]) -> None:
    """`on_change` gets all of them by their real paths, in a mapping that will not change."""

    def report(params: Any) -> None:
        documents = server.workspace.text_documents.values()
        on_change({path: each.source for each in documents if (path := real_path(each.uri))})

    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(report)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(report)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(report)


def real_path(uri: str) -> Path | None:
    """None for what is not a file, such as the old side of a diff."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None
