"""Lenses, hints and hovers on a backlog's stories."""

from pathlib import Path

from lsprotocol import types

from tallow.lsp.positions import Positions
from tallow.lsp.reader import Reader
from tallow.views.notices import Action
from tallow.views.story_hover import story_hover


def lenses(
    reader: Reader, path: Path, positions: Positions, params: types.CodeLensParams
) -> list[types.CodeLens]:
    return [
        types.CodeLens(range=positions.whole(line - 1), command=as_command(action))
        for line, action in reader.lenses(path)
    ]


def hints(
    reader: Reader, path: Path, positions: Positions, params: types.InlayHintParams
) -> list[types.InlayHint]:
    return [
        types.InlayHint(
            position=positions.end_of(spend.line - 1), label=spend.label, padding_left=True
        )
        for spend in reader.spends(path)
        if params.range.start.line <= spend.line - 1 <= params.range.end.line
    ]


def hover(
    reader: Reader, path: Path, positions: Positions, params: types.HoverParams
) -> types.Hover | None:
    line, settings = params.position.line, reader.files.settings()
    for spend, standing in reader.spends(path).items():
        if spend.line - 1 == line:
            prices = settings.prices if settings else ()
            text = story_hover(reader.store, spend.story_id, standing, prices)
            return types.Hover(contents=as_markdown(text), range=positions.whole(line))
    return None


def as_command(action: Action) -> types.Command:
    return types.Command(title=action.title, command=action.command, arguments=[action.argument])


def as_markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(kind=types.MarkupKind.Markdown, value=text)
