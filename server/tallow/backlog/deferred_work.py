"""Treat deferred-work.md as a backlog: each entry is a story, and is closed where it stands."""

import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from tallow.backlog.deferrals import MAX_DEFERRED_WORK_BYTES, as_text
from tallow.backlog.deferred_entries import LEAD, MARKER, STRUCK_START, Entry, content, entries
from tallow.backlog.dependencies import Names
from tallow.backlog.formats import Format, Row, lines_of, with_lines
from tallow.backlog.model import Backlog, Status, Story
from tallow.system.errors import Problem
from tallow.system.files import read_text, write_atomically

_RESOLVED = " \N{EM DASH} RESOLVED"
Changes = dict[int, list[str]]


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    rows, problems = [], []
    for entry in entries(tuple(lines)):
        source = "\n".join(lines[entry.start : entry.end])
        section = [] if entry.shape == "heading" else list(entry.sections.values())[-1:]
        story = Story(
            key=entry.key,
            line=entry.start + 1,
            status=entry.status,
            written_status=entry.written_status,
            title=entry.title,
            text="\n\n".join([*(f"## {heading}" for heading in section), source]),
        )
        rows.append(Row(story, None))
        if entry.status is Status.SKIPPED and entry.shape != "prose":
            message = (
                f"{entry.written_status!r} is neither open nor done, so {entry.key} is skipped."
            )
            problems.append(Problem(path, entry.fields["status"].line + 1, message, "warning"))
    return rows, problems


def write(path: Path, story: Story, status: str, note: str) -> None:
    text = read_text(path, max_bytes=MAX_DEFERRED_WORK_BYTES)
    lines = lines_of(text)
    entry = next(entry for entry in entries(tuple(lines)) if entry.key == story.key)
    if status.lower().startswith("open"):
        changes = _reopened(entry, lines, status)
    elif entry.status is Status.TODO:
        changes = _closed(entry, lines, as_text(note) or "Closed by Tallow.")
    else:
        return
    write_atomically(path, with_lines(text, changes))


FORMAT = Format(read, done="done", example=None, write=write)


def hold_gated(backlog: Backlog, deferred_text: str) -> Backlog:
    """Hold each story named in an open entry's `gate`, unless that story is to close it."""
    names = Names(backlog.stories)
    gates: dict[str, list[Entry]] = {}
    for entry in entries(tuple(lines_of(deferred_text))):
        if entry.shape != "prose" and entry.status is not Status.DONE and "gate" in entry.fields:
            for name in re.findall(r"\w(?:[\w.-]*\w)?", entry.fields["gate"].value):
                for key in names.keys(name):
                    gates.setdefault(key, []).append(entry)

    def held(story: Story) -> Story:
        gate = next(
            (e for e in gates.get(story.key, []) if e.key not in story.closes_deferred), None
        )
        if gate is None or story.held or story.status is Status.DONE:
            return story
        return replace(story, held=f"It waits for {gate.key} in deferred work: {gate.title}")

    return replace(backlog, stories=tuple(map(held, backlog.stories)))


def _closed(entry: Entry, lines: list[str], note: str) -> Changes:
    today = datetime.now().astimezone().date().isoformat()
    if status := entry.status_field:
        return {status.line: [_with_status(entry, lines, f"done {today}"), f"resolution: {note}"]}
    line, resolution = lines[entry.start], f"resolution: {today}, {note}"
    words = content(line)
    lead, tail = line[: len(line.rstrip()) - len(words)], line[len(line.rstrip()) :]
    if entry.shape == "heading":
        return {entry.start: [f"{lead}{words}{_RESOLVED}{tail}", resolution]}
    changes = {entry.start: [f"{lead}~~{words}~~{tail}"]}
    last = entry.end - 1
    changes[last] = [*changes.get(last, [lines[last]]), " " * len(lead.expandtabs(4)) + resolution]
    return changes


def _reopened(entry: Entry, lines: list[str], status: str) -> Changes:
    changes: Changes = {}
    if entry.status_field:
        changes[entry.status_field.line] = [_with_status(entry, lines, status)]
        resolution = entry.status_field.line + 1
    else:
        changes[entry.start] = [_unmarked(lines[entry.start])]
        summary = [entry.fields["summary"].line] if "summary" in entry.fields else []
        marked = [*entry.closing_sections, *summary]
        changes |= {index: [MARKER.sub("", lines[index])] for index in marked}
        resolution = entry.start + 1 if entry.shape == "heading" else entry.end - 1
    is_its_own = entry.status is Status.DONE and entry.start < resolution < entry.end
    if is_its_own and lines[resolution].lstrip().startswith("resolution:"):
        changes[resolution] = []
    return changes


def _unmarked(line: str) -> str:
    words = content(line)
    if words.startswith("~~") and words.endswith("~~"):
        return line.replace(words, words[2:-2], 1)
    if words.endswith(_RESOLVED):
        return line.replace(words, words.removesuffix(_RESOLVED), 1)
    if (span := STRUCK_START.match(words)) and "**" not in span[1]:
        line = line.replace(span[0], f"**{span[1]}**", 1)  # It stays the title, and so the key.
    line = re.sub(rf"^({LEAD.pattern})\[[xX]\]", r"\1[ ]", line.replace("~~", ""))
    return MARKER.sub(
        "", re.sub(r"\*\*.+?\*\*", lambda bold: MARKER.sub("", bold[0]), line, count=1)
    )


def _with_status(entry: Entry, lines: list[str], word: str) -> str:
    status = entry.fields["status"]
    line = lines[status.line]
    return line[: status.column] + word + line[status.column + len(entry.written_status) :]
