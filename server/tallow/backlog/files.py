"""Read a backlog file of any format, and change one story's status in it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from tallow.backlog.deferrals import deferred_work_path
from tallow.backlog.dependencies import link
from tallow.backlog.formats import (
    Row,
    format_of,
    is_deferred_work,
    kinds_by_name,
    lines_of,
    max_bytes_of,
    with_word,
)
from tallow.backlog.model import Backlog, Status, Story
from tallow.backlog.trackers import Texts, read_sources
from tallow.system.errors import InputError, Problem, TallowError
from tallow.system.files import read_text, write_atomically

_ROOT_MARKS = ("tallow.toml", "_bmad", ".git")
_ANY_GATE = re.compile(r"gate\W{0,4}:", re.IGNORECASE)


def read_backlog(
    path: Path, text: str | None = None, unsaved: Mapping[Path, str] | None = None
) -> Backlog:
    """Return the backlog, with any mistakes as its problems. Raises InputError if unreadable.

    `text` stands in for the file, as yet unsaved, and `unsaved` for any other, by its real path.
    """
    if text is None:
        text = "" if is_deferred_work(path) and not path.exists() else read_backlog_text(path)
    if is_deferred_work(path):
        return parse_backlog(path, text)
    sources, unreadable = read_sources(path, text, unsaved)
    backlog = parse_backlog(path, text, sources)
    backlog = replace(backlog, problems=(*unreadable, *backlog.problems))
    return _with_gates(_with_state(backlog, text)) if backlog.stories else backlog


@lru_cache(maxsize=8)  # A run and an editor both read an unchanged backlog again and again.
def parse_backlog(path: Path, text: str, sources: Texts = ()) -> Backlog:
    """Return what these texts alone say: without gates, or the statuses of a stories.yaml."""
    rows, problems = _read_rows(path, text, sources)
    stories, bad_links = link(path, [row.story for row in rows if row.is_listed])
    repeats = dict(_repeated_keys(path, stories))
    if repeats:
        stories = [replace(s, startable=False) if s in repeats else s for s in stories]
    return Backlog(
        path,
        tuple(stories),
        tuple(sorted([*problems, *bad_links, *repeats.values()], key=lambda problem: problem.line)),
    )


def every_story(path: Path, text: str, sources: Texts = ()) -> list[Story]:
    """Return the stories of these texts, with those that their tool keeps out of sight."""
    return [row.story for row in _read_rows(path, text, sources)[0]]


def forget_parses(path: Path) -> None:
    """Free what was kept of earlier texts of this backlog, and of others."""
    parse_backlog.cache_clear()
    _read_rows.cache_clear()
    for kind in kinds_by_name(path):
        if forget := kind.format.forget:
            forget()


def status_files(path: Path) -> list[Path]:
    """Return the other files that hold this backlog's statuses, and the folder that has them."""
    files = format_of(path).status_files
    return files(path) if files else []


def mark_done(path: Path, key: str, note: str = "") -> None:
    """Mark a story done, unless it is done or skipped. Few formats keep the note."""
    text, row = _find_row(path, key)
    if row.story.status not in (Status.DONE, Status.SKIPPED):
        _write_status(path, text, row, format_of(path, text).done, note)


def mark_awaiting_operator(path: Path, key: str) -> None:
    """Mark a story as committed and awaiting a person, or as done in a format that cannot."""
    word = format_of(path).awaiting_operator
    if word is None:
        mark_done(path, key)
    else:
        restore_status(path, key, word)


def restore_status(path: Path, key: str, written_status: str) -> None:
    """Take back an agent's own tick. A story that has been set aside as skipped stays so."""
    text, row = _find_row(path, key)
    if row.story.status is not Status.SKIPPED and row.story.written_status != written_status:
        _write_status(path, text, row, written_status)


def read_backlog_text(path: Path) -> str:
    return read_text(path, max_bytes=max_bytes_of(path))


@lru_cache(maxsize=2)  # Marking a story reads the text that was just parsed.
def _read_rows(path: Path, text: str, sources: Texts) -> tuple[list[Row], list[Problem]]:
    if len(text) > (max_bytes := max_bytes_of(path)):
        return [], [Problem(path, 1, f"A backlog may have at most {max_bytes:,} bytes.")]
    file_format = format_of(path, text)
    if tracker := file_format.tracker:
        rows, problems = tracker.read(path, lines_of(text), dict(sources))
    else:
        rows, problems = file_format.read(path, lines_of(text))
    is_explained = tracker and problems
    if not any(row.is_listed for row in rows) and file_format.example and not is_explained:
        problems.append(Problem(path, 1, f"No stories found. Write them as {file_format.example}"))
    return rows, problems


def _with_state(backlog: Backlog, text: str) -> Backlog:
    with_state = format_of(backlog.path, text).with_state
    return with_state(backlog) if with_state else backlog


def _with_gates(backlog: Backlog) -> Backlog:
    roots = (up for up in backlog.path.parents if any((up / m).exists() for m in _ROOT_MARKS))
    try:
        deferred = deferred_work_path(next(roots, backlog.path.parent), backlog.path)
        text = read_backlog_text(deferred) if deferred.exists() else ""
    except InputError as error:
        unread = (
            replace(
                p, message=f"{p.message} Until then, no gate holds a story.", severity="warning"
            )
            for p in error.problems
        )
        return replace(backlog, problems=(*backlog.problems, *unread))
    if not _ANY_GATE.search(text):
        return backlog
    from tallow.backlog.deferred_work import hold_gated

    return hold_gated(backlog, text)


def _repeated_keys(path: Path, stories: list[Story]) -> Iterator[tuple[Story, Problem]]:
    if len({story.key for story in stories}) == len(stories):
        return
    by_key = defaultdict(list)
    for story in stories:
        by_key[story.key].append(story)
    for key, (first, *others) in by_key.items():
        for story in [first, *others] if others else []:
            twin = others[0] if story is first else first
            where = _where(twin, story)
            message = f"The key {key} is also {where}. Rename one; neither will start."
            yield story, Problem(story.path or path, story.line, message)


def _where(twin: Story, story: Story) -> str:
    is_apart = twin.path != story.path
    return f"in {twin.path.name}" if twin.path and is_apart else f"on line {twin.line}"


def _find_row(path: Path, key: str) -> tuple[str, Row]:
    text = read_backlog_text(path)
    sources = read_sources(path, text)[0]
    rows = [row for row in _read_rows(path, text, sources)[0] if row.story.key == key]
    rows = [row for row in rows if row.is_listed] or rows
    if not rows:
        raise TallowError(f"{path}: The story {key} is no longer there. Put its row back.")
    if len(rows) > 1:
        first, twin = rows[0].story, rows[1].story
        place = f"{first.path or path}:{first.line}"
        raise TallowError(f"{place}: The key {key} is also {_where(twin, first)}. Rename one.")
    (story,) = _with_state(Backlog(path, (rows[0].story,), ()), text).stories
    return text, replace(rows[0], story=story)


def _write_status(path: Path, text: str, row: Row, written_status: str, note: str = "") -> None:
    if write := format_of(path, text).write:
        write(path, row.story, written_status, note)
    elif row.status_at is None:
        raise TallowError(
            f"{path}:{row.story.line}: Write the status of {row.story.key} as a plain word."
        )
    else:
        old = row.story.written_status
        write_atomically(path, with_word(text, row.status_at, old, written_status))
