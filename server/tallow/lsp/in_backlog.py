"""Lenses, hints and hovers on a backlog's stories."""

from pathlib import Path

from lsprotocol import types

from tallow.lsp.plain_json import PlainJson
from tallow.lsp.positions import Positions
from tallow.lsp.reader import Reader
from tallow.views.buttons import Button
from tallow.views.editor.story_marks import story_hover


def lenses(
    reader: Reader, path: Path, positions: Positions, params: types.CodeLensParams
) -> list[types.CodeLens]:
    return [
        types.CodeLens(range=positions.whole(line - 1), command=as_command(button))
        for line, button in reader.marks(path).lenses
    ]


def hints(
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


def hover(
    reader: Reader, path: Path, positions: Positions, params: types.HoverParams
) -> types.Hover | None:
    line = params.position.line
    for hint in reader.marks(path).hints:
        if hint.line - 1 == line:
            text = story_hover(reader.store, reader.history, reader.files, hint.story_id)
            return types.Hover(contents=as_markdown(text), range=positions.whole(line))
    return None


def as_command(button: Button) -> types.Command:
    return types.Command(
        button.title, command=button.action.command, arguments=[button.action.arguments()]
    )


def as_markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(kind=types.MarkupKind.Markdown, value=text)
