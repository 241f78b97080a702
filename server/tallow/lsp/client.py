"""Show things in the editor: notices, files and diagnostics."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.lsp.context import Abilities
from tallow.lsp.wire import without_links
from tallow.views.buttons import Action
from tallow.views.editor.notices import Notice
from tallow.views.editor.project_view import Finding

_TYPES = {
    "info": types.MessageType.Info,
    "warning": types.MessageType.Warning,
    "error": types.MessageType.Error,
}
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
# The protocol reads a column past the end of a line as its end, in every position encoding.
_END_OF_LINE = 1_000_000


def abilities_of(server: LanguageServer) -> Abilities:
    said = server.client_capabilities.experimental
    if not isinstance(said, dict):
        return Abilities()
    return Abilities(
        cockpit=bool(said.get("tallowCockpit")),
        diffs=bool(said.get("tallowDiffs")),
        dialogs=bool(said.get("tallowDialogs")),
    )


def show_notice(server: LanguageServer, notice: Notice, on_click: Callable[[Action], None]) -> None:
    """Show a notice and return at once, since its buttons may never be clicked."""
    if notice.opens:
        show_file(server, notice.opens)
    kind, text = _TYPES[notice.severity], without_links(notice.text)
    plain = types.ShowMessageParams(type=kind, message=text)
    if not notice.buttons:
        server.window_show_message(plain)
        return

    def act(answer: Future[types.MessageActionItem | None]) -> None:
        if answer.cancelled():
            return
        if answer.exception():  # Helix has no buttons, and refuses the whole message.
            server.window_show_message(plain)
        elif (clicked := answer.result()) and clicked.title in actions:
            on_click(actions[clicked.title])

    # The protocol names the clicked button by its title.
    actions = {button.title: button.action for button in notice.buttons}
    buttons = [types.MessageActionItem(title=title) for title in actions]
    question = types.ShowMessageRequestParams(type=kind, message=text, actions=buttons)
    server.window_show_message_request(question).add_done_callback(act)


def show_refusal(
    server: LanguageServer, refusal: Notice, on_click: Callable[[Action], None]
) -> None:
    """Show it, with buttons if the client declares them. Others listen for a plain message."""
    window = server.client_capabilities.window
    has_buttons = window is not None and window.show_message is not None
    show_notice(server, refusal if has_buttons else replace(refusal, buttons=()), on_click)


def show_file(server: LanguageServer, path: Path, line: int | None = None) -> None:
    window = server.client_capabilities.window
    if window and window.show_document and window.show_document.support:
        start = types.Position(line=line - 1, character=0) if line else None
        cursor = types.Range(start=start, end=start) if start else None
        shown = types.ShowDocumentParams(uri=path.as_uri(), take_focus=True, selection=cursor)
        server.window_show_document(shown)
    else:
        message = types.ShowMessageParams(type=types.MessageType.Info, message=f"See {path}")
        server.window_show_message(message)


def publish_changes(
    server: LanguageServer, folder: Path, before: list[Finding], now: list[Finding]
) -> None:
    """Publish the diagnostics of each file whose findings have changed, open or not."""
    old, new = _by_file(before), _by_file(now)
    for path in sorted(old.keys() | new.keys()):
        if old[path] != new[path]:
            server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(
                    uri=_as_opened(path, folder).as_uri(),
                    diagnostics=[as_diagnostic(finding) for finding in new[path]],
                )
            )


def as_diagnostic(finding: Finding) -> types.Diagnostic:
    line = finding.problem.line - 1
    return types.Diagnostic(
        range=types.Range(
            start=types.Position(line=line, character=0),
            end=types.Position(line=line, character=_END_OF_LINE),
        ),
        message=finding.problem.message,
        severity=_SEVERITIES[finding.problem.severity],
        code=finding.code,
        source="tallow",
    )


def _by_file(findings: list[Finding]) -> defaultdict[Path, list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[finding.problem.path].append(finding)
    return grouped


def _as_opened(path: Path, folder: Path) -> Path:
    """Return the path as the editor knows it, which keeps the symlinks that it opened it by."""
    for base in (folder, *folder.parents):
        if path.is_relative_to(real_base := base.resolve()):
            return base / path.relative_to(real_base)
    return path
