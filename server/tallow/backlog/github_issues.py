"""Read and write the copy of a project's GitHub issues, which has one JSON object a line."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from tallow.backlog.formats import Format, Row
from tallow.backlog.model import Status, Story
from tallow.system.errors import Problem
from tallow.system.text import one_line

DONE_TRAILER = "Tallow-Issue: "
_STATUS = re.compile(r'"status"\s*:\s*"')
_REPOSITORY = r"[\w.-]+/[\w.-]+"
_REFERENCE = re.compile(rf"GitHub issue (({_REPOSITORY})#\d+): ", re.ASCII)
_CLOSING_LINE = re.compile(rf"^Closes {_REPOSITORY}#\d+$", re.ASCII | re.MULTILINE)
_STATUSES = {"todo": Status.TODO, "done": Status.DONE}
_ALL_THERE_IS = "That is all of the issue that was approved. Do not look up it or its comments."


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str
    status: Literal["todo", "done", "left-out", "withdrawn"]
    """A withdrawn issue has been closed, or has lost the label."""
    title: str = ""
    text: str = ""
    why: str = ""
    """The reason that it is left out, or is to do again, as sentences."""


def read(path: Path, lines: list[str]) -> tuple[list[Row], list[Problem]]:
    rows, problems = [], []
    for index, line in enumerate(lines):
        if not (entry := entry_on(line)):
            if line.strip():
                message = "This is not an issue as Tallow wrote it. The next fetch replaces it."
                problems.append(Problem(path, index + 1, message, "warning"))
            continue
        key, status = one_line(entry.key), _STATUSES.get(entry.status, Status.SKIPPED)
        story = Story(key, index + 1, status, entry.status, one_line(entry.title), entry.text)
        name = _STATUS.search(line)
        rows.append(Row(story, (index, name.end()) if name else None))
        if entry.status == "left-out":
            message = f"{key} is left out. {one_line(entry.why)}"
            problems.append(Problem(path, story.line, message, "warning"))
        elif entry.status == "todo" and entry.why:
            problems.append(Problem(path, story.line, one_line(entry.why), "warning"))
    if not rows:
        problems.append(Problem(path, 1, "No open issue has stories.github_label.", "warning"))
    return rows, problems


FORMAT = Format(read, done="done", example=None, reuses_keys=False)


def entry_on(line: str) -> Entry | None:
    try:
        return msgspec.json.decode(line, type=Entry)
    except (msgspec.DecodeError, RecursionError):
        return None


def written(entries: Iterable[Entry]) -> bytes:
    return b"".join(msgspec.json.format(msgspec.json.encode(e), indent=0) + b"\n" for e in entries)


def story_text(reference: str, title: str, body: str) -> str:
    """Return what the agent reads. `reference` is a name such as owner/repository#12."""
    return "\n\n".join(filter(None, [f"GitHub issue {reference}: {title}", body, _ALL_THERE_IS]))


def closing_lines(texts: Iterable[str]) -> list[str]:
    """Return the lines of a commit message that close the issues with these stories' texts."""
    return [f"Closes {found[1]}" for text in texts if (found := _REFERENCE.match(text))]


def done_trailer(key: str, text: str) -> str | None:
    """Return the line by which a commit says that it finished the story with this text.

    It names the repository, since a fork has its parent's commits and issues of its own.
    """
    found = _REFERENCE.match(text)
    return f"{DONE_TRAILER}{key} ({found[2]})" if found else None


def closed_by(messages: str) -> list[str]:
    """Return the closing lines that are in these commit messages, each once."""
    return [*dict.fromkeys(_CLOSING_LINE.findall(messages))]
