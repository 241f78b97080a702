"""Read Ralph's prd.json."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tallow.backlog.formats import Format, Row
from tallow.backlog.model import Status, Story
from tallow.system.errors import Problem, json_problem
from tallow.system.text import one_line, valid_unicode

_TOKEN = re.compile(r'"(?>(?:[^"\\]|\\.)*)"?|[{}\[\],:]|[^\s"{}\[\],:]+|\s')
_LISTS = ("userStories", "user_stories", "stories")
_DEPENDENCIES = ("dependsOn", "depends_on", "dependencies")
_NOT_FOR_THE_AGENT = ("id", "title", "passes", "priority")
_LAST = 1e9
Place = tuple[str | int, ...]
Token = tuple[int, int, str]


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    try:
        document = json.loads("\n".join(_TOKEN.sub(_tidy, line) for line in lines))
    except (ValueError, RecursionError) as error:
        return [], [json_problem(path, error)]
    lists = document if isinstance(document, dict) else {}
    name = next((name for name in _LISTS if isinstance(lists.get(name), list)), "")
    tokens = dict(_values(lines))
    rows, problems = [], []
    for index, entry in enumerate(lists[name] if name else []):
        key, passes = tokens.get((name, index, "id")), tokens.get((name, index, "passes"))
        if key is None or type(entry["id"]) not in (str, int) or not one_line(str(entry["id"])):
            line = tokens.get((name, index), (0,))[0] + 1
            problems.append(Problem(path, line, 'This is not read as a story: it needs an "id".'))
            continue
        rows.append(row := _row(entry, key[0] + 1, passes))
        if not row.story.startable:
            message = f'Give {row.story.key} "passes": false, or it cannot start.'
            problems.append(Problem(path, row.story.line, message))
    return rows, problems


FORMAT = Format(
    read, done="true", example='{"userStories": [{"id": "US-1", "title": "…", "passes": false}]}.'
)


def _tidy(token: re.Match[str]) -> str:
    """Mend what people type but JSON refuses: True, False and no-break spaces."""
    if token[0].isspace():
        return " "
    return token[0].lower() if token[0].lower() in ("true", "false") else token[0]


def _values(lines: list[str]) -> Iterator[tuple[Place, Token]]:
    """Yield where each value of a valid document starts, down to a story's own members."""
    place: list[str | int] = []
    at_name = False
    for index, line in enumerate(lines):
        for match in _TOKEN.finditer(line):
            token = match[0]
            if token.isspace() or token == ":":
                continue
            if token in ("}", "]"):
                place.pop()
            elif token == ",":
                at_name = isinstance(last := place[-1], str)
                place[-1] = last if isinstance(last, str) else last + 1
            elif at_name:
                place[-1], at_name = json.loads(token), False
            else:
                if len(place) <= 3:
                    yield tuple(place), (index, match.start(), token)
                if token in ("{", "["):
                    at_name = token == "{"
                    place.append("" if at_name else 0)


def _row(entry: dict[str, Any], line: int, passes: Token | None) -> Row:
    key = one_line(str(entry["id"]))
    title = one_line(str(entry.get("title") or key))
    priority = str(entry.get("priority"))
    needs: object = next((entry[name] for name in _DEPENDENCIES if entry.get(name)), [])
    details = [
        _section(name, value)
        for name, value in entry.items()
        if value and name not in _NOT_FOR_THE_AGENT
    ]
    story = Story(
        key=key,
        line=line,
        status=Status.DONE if entry.get("passes") is True else Status.TODO,
        written_status=passes[2] if passes else "",
        title=title,
        # JSON can spell half a character, which nothing else can store.
        text=valid_unicode("\n\n".join([f"{key}: {title}", *details])),
        startable=isinstance(entry.get("passes"), bool),
        depends_on=tuple(map(str, needs if isinstance(needs, list) else [needs])),
        priority=float(priority) if re.fullmatch(r"-?\d{1,8}(\.\d+)?", priority) else _LAST,
    )
    return Row(story, passes[:2] if passes and story.startable else None)


def _section(name: str, value: object) -> str:
    label = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).capitalize()
    if isinstance(value, list):
        return "\n".join([f"{label}:", *(f"- {item}" for item in value)])
    return f"{label}: {value}"
