"""Read BMAD's sprint-status.yaml."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from tallow.backlog.dependencies import Names
from tallow.backlog.epics import epic_context
from tallow.backlog.formats import Format, Row
from tallow.backlog.lenient_yaml import compose, items, member, name_of, pairs, text_of, texts_of
from tallow.backlog.model import Status, Story, status_of
from tallow.system.errors import Problem

_NOT_A_STORY = re.compile(r"epic-.*|.*-retrospective|sprint-\d+|deferred-work", re.IGNORECASE)
_EPIC_IN_KEY = re.compile(r"(?:[a-z]+-)?(\d+(?:\.\d+)?[a-z]?)-\d|(\d+)[.-]", re.IGNORECASE)
_NUMBERS_IN_KEY = re.compile(r"^(?:\d+[a-z]?[.-])+")
_DEPENDS_ON = ("depends_on", "depends-on", "dependencies", "blocked_by", "requires")
_TIGHT_COMMENT = re.compile(r"(: ++([\w-]++))#.*")


@dataclass(frozen=True)
class _Entry:
    key: Node
    value: Node
    first_line: int
    epic: str | None


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    documents, rejected = compose([_TIGHT_COMMENT.sub(_cut_comment, line) for line in lines])
    top = [pair for document in documents for pair in pairs(document)]
    entries = [
        e for key, value in top if name_of(key) == "development_status" for e in _rows(value)
    ]
    if not entries:
        entries = [e for key, value in top if name_of(key) == "epics" for e in _listed(value)]
    problems = [*_syntax_problems(path, lines, rejected), *_strays(path, top)]
    rows = []
    for entry in entries:
        if not text_of(entry.key):
            message = 'This is not read as a story: it needs a key, or an "id" in a list.'
            problems.append(Problem(path, entry.first_line + 1, message))
            continue
        row = _row(entry, lines)
        rows.append(row)
        problems.extend(_status_problems(path, row))
    return _with_order(rows, top), problems


FORMAT = Format(
    read,
    done="done",
    example='"1-1-login: backlog", under "development_status:".',
    awaiting_operator="awaiting-operator",
    context=epic_context,
    has_files_beside=True,
)


def _with_order(rows: list[Row], top: list[tuple[Node, Node]]) -> list[Row]:
    """Add what other rows say of a story: that its epic is blocked, or that it must wait."""
    blocked = set(_blocked_epics(top))
    sections = [value for key, value in top if name_of(key) == "dependencies"]
    names = Names([row.story for row in rows] if sections else [])
    needs: dict[str, tuple[str, ...]] = {}
    for section in sections:
        for name, needed in _stated_dependencies(section):
            # Such sections are free in form, so only what names stories on both sides counts.
            for key in names.keys(name):
                needs[key] = (*needs.get(key, ()), *filter(names.keys, needed))

    def ordered(story: Story) -> Story:
        is_held = story.epic in blocked and story.status is not Status.DONE
        return replace(
            story,
            depends_on=story.depends_on + needs.get(story.key, ()),
            held=f"Its epic, {story.epic}, is blocked." if is_held else "",
        )

    return [replace(row, story=ordered(row.story)) for row in rows] if blocked or needs else rows


def _blocked_epics(top: list[tuple[Node, Node]]) -> Iterator[str | None]:
    for section, value in top:
        epics = [(name_of(member(epic, "id")), epic) for epic in items(value)]
        if name_of(section) == "development_status":
            epics = [(name_of(k), v) for k, v in pairs(value) if name_of(k).startswith("epic-")]
        elif name_of(section) != "epics":
            continue
        for name, epic in epics:
            if name_of(member(epic, "status") or epic) == "blocked":
                yield _epic("", re.sub(r"^epic[- ]?", "", name))


def _stated_dependencies(section: Node) -> Iterator[tuple[str, tuple[str, ...]]]:
    for key, value in pairs(section):
        yield text_of(key), texts_of(member(value, *_DEPENDS_ON) or value)
    for item in items(section):
        yield text_of(member(item, "story", "id")), texts_of(member(item, *_DEPENDS_ON))


def _cut_comment(match: re.Match[str]) -> str:
    """Cut a comment off a status. YAML itself takes "done#why" for one word."""
    return match[1] if status_of(match[2]) else match[0]


def _rows(section: Node) -> Iterator[_Entry]:
    epic_above = None
    for key, value in pairs(section):
        name = name_of(key)
        if not _NOT_A_STORY.fullmatch(name):
            yield _Entry(key, value, key.start_mark.line, _epic(name, epic_above))
        elif name.startswith("epic-") and not name.endswith("-retrospective"):
            epic_above = name.removeprefix("epic-")


def _listed(epics: Node) -> Iterator[_Entry]:
    for epic in items(epics):
        epic_id = re.sub(r"^epic[- ]?", "", name_of(member(epic, "id"))) or None
        for story in items(member(epic, "stories")):
            key = member(story, "id") or SequenceNode(None, [])
            yield _Entry(key, story, story.start_mark.line, _epic(name_of(key), epic_id))


def _epic(key: str, epic_above: str | None) -> str | None:
    """Return the story's epic. Its own number counts for more than the epic row above it."""
    match = _EPIC_IN_KEY.match(key)
    if epic_above and re.match(rf"{re.escape(epic_above)}-\d", key):
        match = None
    epic = (match[1] or match[2]) if match else epic_above
    return epic and re.sub(r"^0+(?=\d)", "", epic)


def _row(entry: _Entry, lines: list[str]) -> Row:
    key = text_of(entry.key)
    node = member(entry.value, "status") if isinstance(entry.value, MappingNode) else entry.value
    word = text_of(node).partition("#")[0].strip()
    status_at = None
    # An anchored word is shared with other rows, so writing it would change them too.
    if node and word and node.anchor is None and entry.value.anchor is None:
        line, start = node.start_mark.line, node.start_mark.column
        column = lines[line].find(word, start)
        status_at = (line, column) if 0 <= column <= node.end_mark.column else None
    title = text_of(member(entry.value, "title")) or text_of(member(entry.value, "name"))
    story = Story(
        key=key,
        line=entry.key.start_mark.line + 1,
        status=status_of(word) or Status.SKIPPED,
        written_status=word,
        title=" ".join((title or re.sub(r"[-_]", " ", _NUMBERS_IN_KEY.sub("", key))).split())
        or key,
        text=_source(entry, lines),
        epic=entry.epic,
        startable=status_at is not None,
        depends_on=texts_of(member(entry.value, *_DEPENDS_ON)),
        closes_deferred=texts_of(member(entry.value, "closes_deferred")),
    )
    return Row(story, status_at)


def _source(entry: _Entry, lines: list[str]) -> str:
    """Return the row as written, with whatever is indented under it, comments included."""
    first = lines[entry.first_line]
    margin = first[: len(first) - len(first.lstrip())]
    if first.lstrip().startswith(("development_status", "epics")):
        return text_of(entry.key)
    end = entry.first_line + 1
    while end < len(lines) and (not lines[end].strip() or lines[end].startswith(margin + " ")):
        end += 1
    return textwrap.dedent("\n".join(lines[entry.first_line : end])).rstrip()


def _status_problems(path: Path, row: Row) -> Iterator[Problem]:
    key, line, word = row.story.key, row.story.line, row.story.written_status
    if not word:
        yield Problem(path, line, f'{key} has no status. Give it one, such as "backlog".')
    elif status_of(word) is None:
        message = (
            f"{word!r} is not a known status, so {key} is skipped. "
            "Use backlog, ready-for-dev, in-progress, review, done or blocked."
        )
        yield Problem(path, line, message, "warning")
    elif row.status_at is None:
        yield Problem(path, line, f"Write the status of {key} as a plain word, or it cannot start.")


def _syntax_problems(path: Path, lines: list[str], rejected: dict[int, str]) -> Iterator[Problem]:
    """Report a bad line as an error where it may have been a story, and else as a warning."""
    among_stories = False
    for index, line in enumerate(lines):
        if line[:1].isalpha():
            among_stories = line.lower().startswith(("development_status", "epics"))
        if index in rejected:
            message = f"This line is not valid YAML ({rejected[index]}), and was left out."
            yield Problem(path, index + 1, message, "error" if among_stories else "warning")


def _strays(path: Path, top: list[tuple[Node, Node]]) -> Iterator[Problem]:
    for key, value in top:
        if name_of(key)[:1].isdigit() and status_of(text_of(value)):
            message = f"Indent {text_of(key)} under development_status to make it a story."
            yield Problem(path, key.start_mark.line + 1, message)
