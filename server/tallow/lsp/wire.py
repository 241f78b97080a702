"""Convert between Tallow's values and the protocol's. It is loaded before `initialize`."""

import re
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.protocol import default_converter
from pygls.uris import to_fs_path

from tallow.views.buttons import Button

_LINE_END = re.compile(r"\r\n|\r|\n")
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    """A text's lines and columns, counted as the protocol counts them.

    pygls's own count would also end a line at U+2028.
    """

    def __init__(self, text: str, encoding: str | None) -> None:
        self.lines = _LINE_END.split(text)
        self._codec, self._unit_bytes = _UNITS[encoding or "utf-16"]

    def width(self, text: str) -> int:
        """Return the length of a text in the editor's units."""
        if text.isascii():
            return len(text)
        return len(text.encode(self._codec, "replace")) // self._unit_bytes

    def end_of(self, line: int) -> types.Position:
        return types.Position(line=line, character=self.width(self.lines[line]))

    def whole(self, line: int) -> types.Range:
        return types.Range(start=types.Position(line=line, character=0), end=self.end_of(line))

    def split_at(self, position: types.Position) -> tuple[str, str]:
        """Return the text on each side of a position, with LF line ends."""
        index = min(position.line, len(self.lines) - 1)
        units = self.lines[index].encode(self._codec, "replace")
        column = len(units[: position.character * self._unit_bytes].decode(self._codec, "ignore"))
        left, right = self.lines[index][:column], self.lines[index][column:]
        return "\n".join([*self.lines[:index], left]), "\n".join([right, *self.lines[index + 1 :]])


class PlainJson(list[dict[str, object]]):
    """A long result already in the protocol's shape, since lsprotocol's types are slow to build."""


def new_converter() -> Any:
    converter = default_converter()  # type: ignore[no-untyped-call]
    converter.register_unstructure_hook(PlainJson, lambda items: items)
    return converter


def real_path(uri: str) -> Path | None:
    """Return the file that a URI names, or None for such things as the old side of a diff."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None


def as_command(button: Button) -> types.Command:
    return types.Command(**plain_command(button))


def plain_command(button: Button) -> dict[str, Any]:
    action = button.action
    return {"title": button.title, "command": action.command, "arguments": [action.arguments()]}


def as_markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(kind=types.MarkupKind.Markdown, value=text)


def without_links(text: str) -> str:
    """Break each `[label](command:...)`, which VS Code would make a link and cannot escape."""
    return text.replace("](", "] (")
