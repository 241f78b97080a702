"""Opening files and diffs in the editor."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.lsp.server import LanguageServer

if TYPE_CHECKING:
    from tallow.views.review import Review


def show_review(server: LanguageServer, review: Review) -> None:
    experimental = server.client_capabilities.experimental
    if not (isinstance(experimental, dict) and experimental.get("tallowDiffs")):
        show_file(server, review.report)
        return
    diffs = [
        {
            "id": diff.proposal.id,
            "run": diff.proposal.run_id,
            "name": diff.proposal.name,
            "uri": diff.path.as_uri(),
            "exists": diff.path.exists(),
            "proposed": diff.proposed,
        }
        for diff in review.diffs
    ]
    server.protocol.notify("tallow/showDiffs", {"diffs": diffs})


def show_file(server: LanguageServer, path: Path) -> None:
    window = server.client_capabilities.window
    if window and window.show_document and window.show_document.support:
        server.window_show_document(types.ShowDocumentParams(uri=path.as_uri(), take_focus=True))
    else:
        message = types.ShowMessageParams(type=types.MessageType.Info, message=f"See {path}")
        server.window_show_message(message)
