"""Opening files, diffs and input boxes in the editor."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.lsp.messages import without_links
from tallow.system.text import one_line

if TYPE_CHECKING:
    from tallow.store.questions import Question
    from tallow.views.editor.story_texts import Text
    from tallow.views.review import Review


def draws_cockpit(server: LanguageServer) -> bool:
    """Whether the editor has input boxes, live documents and a view for what we send."""
    return _can(server, "tallowCockpit")


def tell_of_change(server: LanguageServer) -> None:
    if draws_cockpit(server):
        server.protocol.notify("tallow/changed", {})


def ask(server: LanguageServer, question: Question) -> None:
    text = without_links(one_line(question.text, 1_000))
    if draws_cockpit(server):
        params = {"story": question.key, "title": one_line(question.key, 80), "question": text}
        server.protocol.notify("tallow/ask", params)
        return
    command = f"tallow answer --story {shlex.quote(question.key)} 'your answer'"
    message = without_links(f"{question.key} asks: {text} To answer, run: {command}")
    server.window_show_message(
        types.ShowMessageParams(type=types.MessageType.Info, message=message)
    )


def show_text(server: LanguageServer, text: Text) -> None:
    address = {"kind": text.kind, "run": text.run.id, "story": text.story.key}
    params = {"name": text.name, "address": address | {"session": text.session_id}}
    server.protocol.notify("tallow/showText", params)


def show_review(server: LanguageServer, review: Review) -> None:
    if not _can(server, "tallowDiffs"):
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


def _can(server: LanguageServer, capability: str) -> bool:
    experimental = server.client_capabilities.experimental
    return isinstance(experimental, dict) and bool(experimental.get(capability))
