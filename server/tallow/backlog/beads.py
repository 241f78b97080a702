"""Beads' issues.jsonl. Where it is the export of a database, the database decides."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tallow.backlog import beads_database
from tallow.backlog.formats import (
    Database,
    Format,
    Row,
    Tracker,
    lines_of,
    max_bytes_of,
    with_lines,
)
from tallow.backlog.model import Status, Story, tool_word
from tallow.system import json_places
from tallow.system.errors import Problem, TallowError, json_problem
from tallow.system.files import read_text, write_atomically
from tallow.system.text import listing, one_line, valid_unicode

_STATUSES = {
    "open": Status.TODO,
    "in-progress": Status.IN_PROGRESS,
    "hooked": Status.IN_PROGRESS,
    "closed": Status.DONE,
    "blocked": Status.SKIPPED,
    "deferred": Status.SKIPPED,
}
_NO_WORK = ("epic", "milestone", "gate", "message", "molecule", "merge-request", "event", "convoy")
_MACHINERY = ("agent", "role", "rig")
_NEVER_BLOCK = ("closed", "pinned", "tombstone")
_ONLY_EXPORTED = "Beads' database does not have it. `bd import` adds what the export has."
_TEXTS = {
    "description": "",
    "design": "Design: ",
    "acceptance_criteria": "Acceptance criteria: ",
    "notes": "Notes: ",
}


@dataclass(frozen=True)
class _Issue:
    fields: dict[str, Any]
    path: Path
    line: int
    is_only_exported: bool = False

    @property
    def id(self) -> str:
        return self.text("id")

    @property
    def status(self) -> str:
        return tool_word(self.text("status")) or "open"

    @property
    def is_work(self) -> bool:
        flags = ("pinned", "is_template", "ephemeral")
        return not (
            tool_word(self.text("issue_type")) in (*_NO_WORK, *_MACHINERY)
            or self.status in ("pinned", "tombstone")
            or any(self.fields.get(flag) for flag in flags)
        )

    def text(self, name: str) -> str:
        return _text(self.fields.get(name))

    def time(self, name: str) -> float:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(self.text(name))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        return 0

    def list_of(self, name: str) -> list[Any]:
        return found if isinstance(found := self.fields.get(name), list) else []

    def links(self, *types: str) -> dict[str, dict[str, Any]]:
        """Return its dependencies of these types, by the id of the other issue."""
        return {
            _text(link.get("depends_on_id")): link
            for link in self.list_of("dependencies")
            if isinstance(link, dict) and tool_word(_text(link.get("type"))) in types
        }


def read(
    path: Path, lines: list[str], others: Mapping[Path, str] | None = None
) -> tuple[list[Row], list[Problem]]:
    issues, problems = _issues(path, lines)
    for copy, text in (others or {}).items():
        in_database, mistakes = _issues(copy, lines_of(text))
        issues, problems = _merged(issues, in_database, text), problems + mistakes
    graph = _Graph(issues)
    work = [issue for issue in issues if issue.is_work]
    ranks = {issue.id: rank for rank, issue in enumerate(sorted(work, key=_order))}
    rows = []
    for issue in work:
        story = replace(_story(issue), priority=ranks[issue.id])
        if story.status not in (Status.DONE, Status.SKIPPED):
            needs, reasons = graph.waits(issue)
            story = replace(story, depends_on=needs, held=story.held or next(iter(reasons), ""))
            if unknown := graph.unknown_blockers(issue):
                message = f"{issue.id} waits for {listing(unknown, 3)}, which is no issue here."
                problems.append(Problem(issue.path, issue.line, message, "warning"))
        rows.append(Row(story, None))
    return rows, problems


def write(path: Path, story: Story, status: str, note: str) -> None:
    if beads_database.exists(path):
        if story.held != _ONLY_EXPORTED:  # `bd` would take its id for the start of another's.
            beads_database.set_status(path, story.key, status or "open", note)
        return
    text = read_text(path, max_bytes=max_bytes_of(path))
    line = lines_of(text)[story.line - 1]
    found = json_places.members(line)
    if _text(json_places.load(line[slice(*found["id"])])) != story.key:
        raise TallowError(f"{path} changed while {story.key} was being marked. Try again.")
    edits = [json_places.setting(found, "status", status or "open")]
    if status == "closed":  # Beads refuses a closed issue without this, and an open one with it.
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        edits.append(json_places.setting(found, "closed_at", now))
    line = json_places.edited(line, edits)
    if status != "closed":
        line = re.sub(r',\s*"closed_at"\s*:\s*"[^"]*"', "", line, count=1)
    write_atomically(path, with_lines(text, {story.line - 1: [line]}))


FORMAT = Format(
    read,
    done="closed",
    example='`bd create "…"` does, and export them with `bd export -o .beads/issues.jsonl`.',
    write=write,
    tracker=Tracker(
        read,
        sources=lambda path: [*filter(None, [beads_database.copy_path(path)])],
        owned=lambda path: [path.parent] if path.parent.name == ".beads" else [],
        database=Database(beads_database.exists, beads_database.refresh),
    ),
)


class _Graph:
    def __init__(self, issues: list[_Issue]) -> None:
        self._by_id = {issue.id: issue for issue in issues}
        self._children = defaultdict(list)
        for issue in issues:
            for parent in issue.links("parent-child"):
                self._children[parent].append(issue)

    def waits(self, issue: _Issue) -> tuple[tuple[str, ...], list[str]]:
        """Return the issues that a run could do first, and the reasons that no run can remove."""
        needs, reasons = [], []
        for each in self._with_ancestors(issue):
            if each.time("defer_until") > time.time():
                whose = "It" if each is issue else f"Its parent {each.id}"
                reasons.append(f"{whose} is deferred until {each.text('defer_until')}.")
            if unknown := self.unknown_blockers(each):
                reasons.append(f"It waits for {listing(unknown, 3)}, which is no issue here.")
            for other in self._blockers(each):
                if other.is_work and other.id != issue.id:
                    needs.append(other.id)
                elif other.status not in _NEVER_BLOCK:
                    kind = other.text("issue_type") or "issue"
                    reasons.append(f"It waits for the {kind} {other.id} to be closed.")
        return tuple(needs), reasons

    def unknown_blockers(self, issue: _Issue) -> list[str]:
        names = issue.links("blocks", "", "conditional-blocks", "waits-for")
        return [name for name in names if name not in self._by_id]

    def _blockers(self, issue: _Issue) -> Iterator[_Issue]:
        yield from filter(
            None, map(self._by_id.get, issue.links("blocks", "", "conditional-blocks"))
        )
        for spawner, link in issue.links("waits-for").items():
            children = self._children[spawner]
            needs_one = "any-children" in str(link.get("metadata"))
            if not (needs_one and any(child.status == "closed" for child in children)):
                yield from children

    def _with_ancestors(self, issue: _Issue) -> list[_Issue]:
        found, seen = [issue], {issue.id}
        for each in found:
            for parent in filter(None, map(self._by_id.get, each.links("parent-child"))):
                if parent.id not in seen and parent.status not in _NEVER_BLOCK:
                    seen.add(parent.id)
                    found.append(parent)
        return found


def _issues(path: Path, lines: list[str]) -> tuple[list[_Issue], list[Problem]]:
    issues, problems = [], []
    for number, line in enumerate(lines, 1):
        try:
            fields = json_places.load(line) if line.strip() else {"_type": "nothing"}
        except (ValueError, RecursionError) as error:
            problems.append(replace(json_problem(path, error), line=number))
            continue
        if isinstance(fields, dict) and _text(fields.get("_type", "issue")).lower() != "issue":
            continue
        if isinstance(fields, dict) and _text(fields.get("id")):
            issues.append(_without_unread_texts(_Issue(fields, path, number)))
        else:
            problems.append(
                Problem(path, number, 'This is not read as an issue: it needs an "id".')
            )
    return issues, problems


def _without_unread_texts(issue: _Issue) -> _Issue:
    """Drop what no agent is given, which is most of a large backlog."""
    for name in ("comments", "close_reason", *(_TEXTS if issue.status == "closed" else ())):
        issue.fields.pop(name, None)
    return issue


def _merged(exported: list[_Issue], in_database: list[_Issue], copy: str) -> list[_Issue]:
    """Return the database's issues, on their lines of the export. Only a later export outranks it.

    An editor runs no `bd`, so there the copy may be days old.
    """
    made_at = float(match[1]) if (match := re.search(r'"at": (\d+)', copy[:200])) else 0
    known, merged = {issue.id: issue for issue in in_database}, {}
    for issue in exported:
        if made_at + 1 < issue.time("updated_at") <= time.time():
            merged[issue.id] = issue
        elif issue.id in known:
            merged[issue.id] = replace(issue, fields=known[issue.id].fields)
        else:
            merged[issue.id] = replace(issue, is_only_exported=True)
    return [*merged.values(), *(issue for issue in in_database if issue.id not in merged)]


def _story(issue: _Issue) -> Story:
    title, fields = issue.text("title") or issue.id, issue.fields
    texts = [f"{label}{fields[name]}" for name, label in _TEXTS.items() if fields.get(name)]
    held, status = "", _STATUSES.get(issue.status, Status.TODO)
    if issue.is_only_exported:
        held = _ONLY_EXPORTED
    elif issue.status not in _STATUSES:
        held = f"Its status is {issue.text('status')!r}, not 'open'."
    elif status is Status.TODO and "human" in issue.list_of("labels"):
        held = "Its label says that it is for a human."
    return Story(
        key=issue.id,
        line=issue.line,
        status=status,
        written_status=issue.text("status") or "open",
        title=title,
        text=valid_unicode("\n\n".join([f"{issue.id}: {title}", *texts])),
        epic=next(iter(issue.links("parent-child")), None),
        held=held,
        path=issue.path,
    )


def _order(issue: _Issue) -> tuple[int, float, str]:
    """Return its place in `bd ready`, which keeps whole seconds. An export may omit priority 0."""
    digit = re.search(r"\d", issue.text("priority") or "0")
    return int(digit[0]) if digit else 2, -round(issue.time("created_at")), issue.id


def _text(value: object) -> str:
    return "" if value is None else one_line(str(value))
