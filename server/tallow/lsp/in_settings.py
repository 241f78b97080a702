"""Completion and hover in tallow.toml."""

from lsprotocol import types

from tallow.lsp.in_backlog import as_markdown
from tallow.lsp.positions import Positions
from tallow.views.editor.settings_help import Suggestion, setting_hover, suggestions

_KINDS = {
    "table": types.CompletionItemKind.Module,
    "key": types.CompletionItemKind.Property,
    "choice": types.CompletionItemKind.EnumMember,
}


def complete(positions: Positions, params: types.CompletionParams) -> list[types.CompletionItem]:
    before, after = positions.split_at(params.position)
    line, typed = params.position.line, before.rpartition("\n")[2]

    def item(rank: int, suggestion: Suggestion) -> types.CompletionItem:
        left, right = suggestion.replaces
        start = types.Position(line=line, character=positions.width(typed[: len(typed) - left]))
        end = types.Position(line=line, character=positions.width(typed + after[:right]))
        edit = types.TextEdit(range=types.Range(start=start, end=end), new_text=suggestion.text)
        return types.CompletionItem(
            label=suggestion.label,
            kind=_KINDS[suggestion.kind],
            detail=suggestion.title,
            documentation=as_markdown(suggestion.help),
            sort_text=f"{rank:03}",
            text_edit=edit,
        )

    return [item(*ranked) for ranked in enumerate(suggestions(before, after))]


def hover(positions: Positions, params: types.HoverParams) -> types.Hover | None:
    text = setting_hover(*positions.split_at(params.position))
    return types.Hover(contents=as_markdown(text)) if text else None
