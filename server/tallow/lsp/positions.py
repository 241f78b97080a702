"""A text's lines and columns as the protocol counts them. pygls also ends a line at U+2028."""

import re

from lsprotocol import types

_LINE_END = re.compile(r"\r\n|\r|\n")
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    def __init__(self, text: str, encoding: str | None) -> None:
        self.lines = _LINE_END.split(text)
        self._codec, self._unit_bytes = _UNITS[encoding or "utf-16"]

    def width(self, text: str) -> int:
        """In the client's units."""
        if text.isascii():
            return len(text)
        return len(text.encode(self._codec, "replace")) // self._unit_bytes

    def end_of(self, line: int) -> types.Position:
        return types.Position(line=line, character=self.width(self.lines[line]))

    def whole(self, line: int) -> types.Range:
        return types.Range(start=types.Position(line=line, character=0), end=self.end_of(line))

    def split_at(self, position: types.Position) -> tuple[str, str]:
        """The text on each side, with LF line ends."""
        index = min(position.line, len(self.lines) - 1)
        units = self.lines[index].encode(self._codec, "replace")
        column = len(units[: position.character * self._unit_bytes].decode(self._codec, "ignore"))
        left, right = self.lines[index][:column], self.lines[index][column:]
        return "\n".join([*self.lines[:index], left]), "\n".join([right, *self.lines[index + 1 :]])
