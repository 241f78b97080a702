"""Completion and hover for tallow.toml, from the settings' models. The text need not be valid."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from tallow.config.schema import format_toml, known_fields, table_of
from tallow.config.source import MAX_BYTES, MAX_DEPTH, Key, keys_with_lines
from tallow.system.files import BOM
from tallow.views.advice import editors_words

_CURSOR = "\0"
_HEADER = re.compile(r"\s*\[\[?\s*[\w.]*")
_VALUE = re.compile(r"""[^#]*=\s*(["']?[\w-]*)""")
_REST_OF_WORD = re.compile(r"[\w-]*")


@dataclass(frozen=True)
class Suggestion:
    kind: Literal["table", "key", "choice"]
    label: str
    title: str
    help: str
    """The setting's description, in Markdown."""
    text: str
    replaces: tuple[int, int]
    """How many characters `text` replaces, before the cursor and after it."""


def suggestions(before: str, after: str) -> list[Suggestion]:
    """Return what may be typed at the cursor, given the file's text on each side of it."""
    if (key := _key_at_end(before)) is None:
        return []
    typed, rest = before.removeprefix(BOM).rpartition("\n")[2], after.partition("\n")[0]
    last = str(key[-1])
    if not last.endswith(_CURSOR):
        value = _VALUE.fullmatch(typed)
        return _choices(_dotted(key), value[1], rest) if value else []
    if _HEADER.fullmatch(typed):
        closing = _length(r"[\w.]*\]{0,2}", rest)
        return _tables((len(typed.lstrip()), closing))
    replaces = len(last) - 1, _length(_REST_OF_WORD, rest)
    if len(key) == 1 and typed.strip() == last[:-1]:
        return _tables(replaces)
    written = {each[-1] for each, _ in _keys(before + _CURSOR + after) if each[:-1] == key[:-1]}
    equals = "" if rest[replaces[1] :].lstrip().startswith("=") else " = "
    return [
        Suggestion("key", leaf, field.title or "", _help(field), leaf + equals, replaces)
        for name, field in known_fields().items()
        for table, _, leaf in [name.rpartition(".")]
        if table == _dotted(key[:-1]) and leaf not in written and not table_of(field)
    ]


def setting_hover(before: str, after: str) -> str | None:
    """Return Markdown about the setting or table whose name the cursor is on, if any."""
    key = _key_at_end(before + after[: _length(_REST_OF_WORD, after)])
    if key is None or not (name := _dotted(key)).endswith(_CURSOR):
        return None
    field = known_fields().get(name.removesuffix(_CURSOR))
    return field and f"**{field.title}**\n\n{_help(field)}"


def _key_at_end(text: str) -> Key | None:
    """Return the key on the text's last line. One still being typed ends in `_CURSOR`."""
    keys = _keys(text + _CURSOR)
    return keys[-1][0] if keys and keys[-1][1] == text.count("\n") + 1 else None


def _keys(text: str) -> list[tuple[Key, int]]:
    found = keys_with_lines(text.removeprefix(BOM) if len(text) <= MAX_BYTES else "")
    return [each for each in takewhile(lambda each: len(each[0]) <= MAX_DEPTH, found) if each[0]]


def _dotted(key: Key) -> str:
    return ".".join(part for part in key if isinstance(part, str))


def _length(pattern: str | re.Pattern[str], text: str) -> int:
    return match.end() if (match := re.match(pattern, text)) else 0


def _tables(replaces: tuple[int, int]) -> list[Suggestion]:
    return [
        Suggestion("table", header, field.title or "", _help(field), header, replaces)
        for name, field in known_fields().items()
        if table_of(field) and not field.exclude
        for header in [f"[[{name}]]" if field.default == () else f"[{name}]"]
    ]


def _choices(name: str, typed: str, rest: str) -> list[Suggestion]:
    if (field := known_fields().get(name)) is None:
        return []
    replaces = len(typed), _length(r"""["']?[\w-]*["']?""", rest)
    return [
        Suggestion("choice", choice, field.title or "", _help(field), choice, replaces)
        for choice in _choices_of(field.annotation)
    ]


def _choices_of(annotation: object) -> list[str]:
    if annotation is bool:
        return ["true", "false"]
    if get_origin(annotation) is Literal:
        return [*map(format_toml, get_args(annotation))]
    inner = () if get_origin(annotation) is tuple else get_args(annotation)
    return [choice for each in inner for choice in _choices_of(each)]


def _help(field: FieldInfo) -> str:
    parts = [editors_words(field.description or "")]
    if (choices := _choices_of(field.annotation)) and "true" not in choices:
        parts.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if not (table_of(field) or field.is_required() or field.default is None):
        parts.append(f"Default: `{format_toml(field.default)}`")
    return "\n\n".join(parts)
