"""Answer the requests about an open file: lenses, hints, hovers, completions and quick fixes.

Only a backlog and tallow.toml have any. Every other file gets an empty answer.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.config.edit import with_setting
from tallow.config.source import read_source_text
from tallow.lsp.client import as_diagnostic
from tallow.lsp.reader import Reader
from tallow.lsp.watch import Watch
from tallow.lsp.wire import PlainJson, Positions, as_command, as_markdown, plain_command, real_path
from tallow.system.errors import InputError
from tallow.system.files import BOM
from tallow.views.buttons import Button
from tallow.views.editor.project_view import Finding
from tallow.views.editor.quick_fixes import QuickFix
from tallow.views.editor.settings_help import Suggestion, setting_hover, suggestions
from tallow.views.editor.story_marks import story_hover

_COMPLETION_KINDS = {
    "table": types.CompletionItemKind.Module,
    "key": types.CompletionItemKind.Property,
    "choice": types.CompletionItemKind.EnumMember,
}


def register_features(server: LanguageServer, watch: Watch) -> None:
    def register(
        method: str,
        in_backlog: Callable[[Reader, Path, Positions, Any], object] | None = None,
        in_settings: Callable[[Positions, Any], object] | None = None,
    ) -> None:
        def answer(reader: Reader, params: Any) -> object:
            path = real_path(params.text_document.uri)
            if path is None or (text := reader.files.buffers.get(path)) is None:
                return None
            encoding = server.workspace.position_encoding
            if in_settings and path == reader.files.settings_path.resolve():
                return in_settings(Positions(text, encoding), params)
            if in_backlog and (backlog := reader.open_backlogs().get(path)):
                return in_backlog(reader, backlog, Positions(text, encoding), params)
            return None

        @server.feature(method)
        async def handle(params: Any) -> object:
            return await watch.ask(lambda reader: answer(reader, params))

    register(types.TEXT_DOCUMENT_CODE_LENS, _lenses)
    register(types.TEXT_DOCUMENT_INLAY_HINT, _hints)
    register(types.TEXT_DOCUMENT_HOVER, _story_hover, _setting_hover)
    register(types.TEXT_DOCUMENT_COMPLETION, in_settings=_completions)
    _register_quick_fixes(server, watch)


def _lenses(
    reader: Reader, path: Path, positions: Positions, params: types.CodeLensParams
) -> PlainJson:
    def lens(line: int, button: Button) -> dict[str, object]:
        end = {"line": line, "character": positions.width(positions.lines[line])}
        span = {"start": {"line": line, "character": 0}, "end": end}
        return {"range": span, "command": plain_command(button)}

    return PlainJson(lens(line - 1, button) for line, button in reader.marks(path).lenses)


def _hints(
    reader: Reader, path: Path, positions: Positions, params: types.InlayHintParams
) -> PlainJson:
    first, last = params.range.start.line, params.range.end.line
    return PlainJson(
        {
            "position": {"line": line - 1, "character": positions.width(positions.lines[line - 1])},
            "label": label,
            "paddingLeft": True,
        }
        for line, _, label in reader.marks(path).hints
        if first <= line - 1 <= last
    )


def _story_hover(
    reader: Reader, path: Path, positions: Positions, params: types.HoverParams
) -> types.Hover | None:
    line = params.position.line
    for hint in reader.marks(path).hints:
        if hint.line - 1 == line:
            text = story_hover(reader.store, reader.history, reader.files, hint.story_id)
            return types.Hover(contents=as_markdown(text), range=positions.whole(line))
    return None


def _completions(
    positions: Positions, params: types.CompletionParams
) -> list[types.CompletionItem]:
    before, after = positions.split_at(params.position)
    line, typed = params.position.line, before.rpartition("\n")[2]

    def item(rank: int, suggestion: Suggestion) -> types.CompletionItem:
        left, right = suggestion.replaces
        start = types.Position(line=line, character=positions.width(typed[: len(typed) - left]))
        end = types.Position(line=line, character=positions.width(typed + after[:right]))
        edit = types.TextEdit(range=types.Range(start=start, end=end), new_text=suggestion.text)
        return types.CompletionItem(
            label=suggestion.label,
            kind=_COMPLETION_KINDS[suggestion.kind],
            detail=suggestion.title,
            documentation=as_markdown(suggestion.help),
            sort_text=f"{rank:03}",
            text_edit=edit,
        )

    return [item(*ranked) for ranked in enumerate(suggestions(before, after))]


def _setting_hover(positions: Positions, params: types.HoverParams) -> types.Hover | None:
    text = setting_hover(*positions.split_at(params.position))
    return types.Hover(contents=as_markdown(text)) if text else None


def _register_quick_fixes(server: LanguageServer, watch: Watch) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
    async def quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction] | None:
        path, span = real_path(params.text_document.uri), params.range
        uris = {real_path(each.uri): each.uri for each in server.workspace.text_documents.values()}

        def actions(reader: Reader) -> list[types.CodeAction]:
            settings_uri = uris.get(reader.files.settings_path.resolve())
            found = {
                fix.button.action: _code_action(server, reader, finding, fix, settings_uri)
                for finding in watch.findings
                if span.start.line <= finding.problem.line - 1 <= span.end.line
                and finding.problem.path.resolve() == path
                for fix in finding.fixes
            }
            return [*found.values()]

        return await watch.ask(actions)


def _code_action(
    server: LanguageServer,
    reader: Reader,
    finding: Finding,
    fix: QuickFix,
    settings_uri: str | None,
) -> types.CodeAction:
    action = types.CodeAction(
        title=fix.button.title,
        kind=types.CodeActionKind.QuickFix,
        diagnostics=[as_diagnostic(finding)],
        command=as_command(fix.button),
    )
    text = reader.files.buffers.get(reader.files.settings_path.resolve())
    if fix.setting is None or settings_uri is None or text is None:
        return action
    # The command writes the file. Unsaved text needs the same change, or saving would undo it.
    old = Positions(text, server.workspace.position_encoding)
    try:
        saved = read_source_text(reader.files.settings_path)
        if Positions(saved.removeprefix(BOM), None).lines != old.lines:
            new = Positions(with_setting(reader.files.root, text, *fix.setting), None)
            action.edit = types.WorkspaceEdit(changes={settings_uri: [_edit(old, new.lines)]})
    except InputError:
        action.command = None
        action.disabled = types.CodeActionDisabled(reason="Mend the mistakes in tallow.toml first.")
    return action


def _edit(old: Positions, new_lines: list[str]) -> types.TextEdit:
    """Return an edit of only the lines that differ, so that the cursor and the folds stay."""
    most = min(len(old.lines), len(new_lines)) - 1
    first = next((n for n in range(most) if old.lines[n] != new_lines[n]), most)
    changed = (n for n in range(most - first) if old.lines[~n] != new_lines[~n])
    kept = next(changed, most - first)
    start, end = types.Position(line=first, character=0), old.end_of(len(old.lines) - 1 - kept)
    text = "\n".join(new_lines[first : len(new_lines) - kept])
    return types.TextEdit(range=types.Range(start=start, end=end), new_text=text)
