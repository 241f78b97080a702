"""Find where the values of a JSON text are, so that an edit can leave every other byte alone."""

import json
import re
from collections.abc import Iterator, Mapping

Span = tuple[int, int]
Edit = tuple[Span, str]

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,:\ufeff]*")
_STRING_OR_ODD_SPACE = re.compile(r'("(?>(?:[^"\\\n]+|\\.)*)"?)|[\xa0\u202f\u3000\ufeff]')


def load(text: str) -> object:
    """Return the value. People paste in no-break spaces, which JSON refuses between values."""
    try:
        return _DECODER.decode(text)
    except ValueError:
        return _DECODER.decode(_STRING_OR_ODD_SPACE.sub(lambda match: match[1] or " ", text))


def members(text: str, start: int = 0) -> dict[str, Span]:
    """Return where each value is in the valid object that begins there."""
    spans = _spans(text, start)
    return {str(load(text[a:b])): value for (a, b), value in zip(spans, spans, strict=True)}


def elements(text: str, start: int) -> list[Span]:
    """Return where each value is in the valid array that begins there."""
    return [*_spans(text, start)]


def setting(found: Mapping[str, Span], name: str, value: str) -> Edit:
    """Return the edit that gives an object's member this value. A new one follows its "id"."""
    if name in found:
        return found[name], json.dumps(value, ensure_ascii=False)
    end = found["id"][1]
    return (end, end), f',"{name}":{json.dumps(value, ensure_ascii=False)}'


def edited(text: str, edits: list[Edit]) -> str:
    for (start, end), new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _spans(text: str, start: int) -> Iterator[Span]:
    at = _skip(text, _skip(text, start) + 1)
    while text[at] not in "]}":
        end = _end_of_value(text, at)
        yield at, end
        at = _skip(text, end)


def _end_of_value(text: str, start: int) -> int:
    try:
        return _DECODER.raw_decode(text, start)[1]
    except ValueError:  # It has an odd space, so it is walked value by value.
        ends = [start + 1, *(end for _, end in _spans(text, start))]
        return _skip(text, ends[-1]) + 1


def _skip(text: str, at: int) -> int:
    return match.end() if (match := _BETWEEN.match(text, at)) else at
