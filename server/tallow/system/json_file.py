"""Edit a JSON file that a person wrote, changing only the bytes meant."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from tallow.system.errors import InputError, Problem, json_problem
from tallow.system.files import BOM, line_ending, read_text

Keys = tuple[str | int, ...]
"""The way from the top of a document to one of its values."""

MAX_BYTES = 1 << 20
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*+"?)|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.S)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Span(NamedTuple):
    key: str | int
    start: int
    """Where its name starts, or its value if it has no name."""
    value_start: int
    end: int


class JsonFile:
    """The text of a JSON object. A missing or blank file reads as an empty object."""

    def __init__(self, path: Path, *, allows_comments: bool = False) -> None:
        self.path, self._allows_comments = path, allows_comments
        text = read_text(path, max_bytes=MAX_BYTES) if path.exists() else ""
        self.is_blank = not text.removeprefix(BOM).strip()
        self._take(f"{text}{{}}{line_ending(text)}" if self.is_blank else text)

    def get(self, *keys: str | int) -> Any:
        """Return the value that the keys lead to, or None."""
        value: Any = self._value
        try:
            for key in keys:
                value = value[key]
        except (LookupError, TypeError):
            return None
        return value

    def has(self, *keys: str) -> bool:
        return isinstance(parent := self.get(*keys[:-1]), dict) and keys[-1] in parent

    def source(self, keys: Keys) -> str:
        """Return a value as it is written."""
        span = self._find(keys)
        return self.text[span.value_start : span.end]

    def refusal(self, keys: Keys, message: str) -> InputError:
        line = self.text.count("\n", 0, self._find(keys).start) + 1
        return InputError([Problem(self.path, line, message)])

    def replace(self, keys: Keys, source: str) -> None:
        span = self._find(keys)
        self._take(self.text[: span.value_start] + source + self.text[span.end :])

    def append(self, keys: Keys, value: object, name: str | None = None) -> None:
        """Add a last item to an array or, with a name, a last member to an object."""
        text, parent = self.text, self._find(keys)
        siblings, close = self._children(parent), parent.end - 1
        at = len(text[:close].rstrip())
        label, gap = f"{json.dumps(name)}: " if name else "", text[at:close]
        if siblings and not re.search(r"[\r\n]", text[parent.value_start : close]):
            added = f" {label}{json.dumps(value)}"
        else:
            newline, outer, step = line_ending(text), self._margin(parent.start), self._step()
            margin = self._margin(siblings[-1].start) if siblings else outer + step
            lines = (label + json.dumps(value, indent=step)).split("\n")
            added = "".join(newline + margin + line for line in lines)
            gap = gap if siblings else newline + outer
        head = (
            f"{text[: siblings[-1].end]},{text[siblings[-1].end : at]}" if siblings else text[:at]
        )
        self._take(head + added + gap + text[close:])

    def delete(self, keys: Keys) -> None:
        """Take out an item or a member, with one comma. It undoes `append`, and keeps comments."""
        text, span = self.text, self._find(keys)
        siblings = self._children(self._find(keys[:-1]))
        start = len(text[: span.start].rstrip())
        last = [*_STRING_OR_COMMENT.finditer(text[:start])][-1:]
        follows_comment = any(each.end() == start and each[0][:2] == "//" for each in last)
        if follows_comment and not re.match(r",?[ \t]*[\r\n]", text[span.end :]):
            start = span.start  # Otherwise what follows would become part of the comment.
        cuts = [(start, span.end)]
        if len(siblings) > 1:
            comma = self._bare.index(",", siblings[-2].end if span == siblings[-1] else span.end)
            cuts.append((comma, comma + 1))
        for first, end in sorted(cuts, reverse=True):
            text = text[:first] + text[end:]
        self._take(text)

    def _take(self, text: str) -> None:
        bare = f" {text[1:]}" if text.startswith(BOM) else text
        if self._allows_comments:
            bare = _STRING_OR_COMMENT.sub(lambda m: m[1] or re.sub(r"[^\r\n]", " ", m[0]), bare)
        try:
            self._value = json.loads(bare)
        except (ValueError, RecursionError) as error:
            raise InputError([json_problem(self.path, error)]) from None
        # The bare text has spaces for comments, so a position means the same in both.
        self.text, self._bare = text, bare
        if not isinstance(self._value, dict):
            raise self.refusal((), "The file must hold a JSON object.")

    def _find(self, keys: Keys) -> _Span:
        start = len(self._bare) - len(self._bare.lstrip())
        span = _Span("", start, start, len(self._bare.rstrip()))
        for key in keys:
            span = {each.key: each for each in self._children(span)}[key]
        return span

    def _children(self, parent: _Span) -> list[_Span]:
        found: list[_Span] = []
        end = parent.value_start + 1
        while (start := self._next(end)) < parent.end - 1:
            key, value_start = len(found), start
            if self._bare[parent.value_start] == "{":
                key, end = _DECODER.raw_decode(self._bare, start)
                value_start = self._next(end)
            _, end = _DECODER.raw_decode(self._bare, value_start)
            found.append(_Span(key, start, value_start, end))
        return found

    def _next(self, position: int) -> int:
        gap = _BETWEEN_VALUES.match(self._bare, position)
        return gap.end() if gap else position

    def _margin(self, position: int) -> str:
        line = self.text[:position].replace("\r", "\n").rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _step(self) -> str:
        members = self._children(self._find(()))
        return (self._margin(members[0].start) if members else "") or "  "
