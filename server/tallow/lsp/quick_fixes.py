"""Quick fixes on budget warnings."""

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tallow.config.edit import with_setting
from tallow.config.source import read_source_text
from tallow.lsp.buffers import real_path
from tallow.lsp.diagnostics import as_diagnostic
from tallow.lsp.in_backlog import as_command
from tallow.lsp.positions import Positions
from tallow.lsp.reader import Reader
from tallow.lsp.watch import Watch
from tallow.system.errors import InputError
from tallow.system.files import BOM
from tallow.views.editor.project_view import Finding
from tallow.views.editor.quick_fixes import QuickFix


def register_quick_fixes(server: LanguageServer, watch: Watch) -> None:
    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
    async def quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction] | None:
        path, span = real_path(params.text_document.uri), params.range
        uris = {real_path(each.uri): each.uri for each in server.workspace.text_documents.values()}

        def actions(reader: Reader) -> list[types.CodeAction]:
            settings_uri = uris.get(reader.files.settings_path.resolve())
            found = {
                fix.button.title: _action(server, reader, finding, fix, settings_uri)
                for finding in watch.findings
                if span.start.line <= finding.problem.line - 1 <= span.end.line
                and finding.problem.path.resolve() == path
                for fix in finding.fixes
            }
            return [*found.values()]

        return await watch.ask(actions)


def _action(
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
    """Of the lines that differ, so that the cursor and the folds stay."""
    most = min(len(old.lines), len(new_lines)) - 1
    first = next((n for n in range(most) if old.lines[n] != new_lines[n]), most)
    changed = (n for n in range(most - first) if old.lines[~n] != new_lines[~n])
    kept = next(changed, most - first)
    start, end = types.Position(line=first, character=0), old.end_of(len(old.lines) - 1 - kept)
    text = "\n".join(new_lines[first : len(new_lines) - kept])
    return types.TextEdit(range=types.Range(start=start, end=end), new_text=text)
