"""The registry of backlog formats, and what each format's module provides."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from tallow.backlog.model import Backlog, Story
from tallow.system.errors import InputError, Problem
from tallow.system.files import BOM, line_ending, read_text

MAX_BACKLOG_BYTES = 1_000_000
MAX_TRACKER_BYTES = 20_000_000
"""For a file that a tool writes, and that keeps every finished story."""
DEFERRED_WORK_FILE = "deferred-work.md"
_PLAIN_PLACES = "tasks.md todo.md backlog.md docs/tasks.md docs/todo.md docs/backlog.md"
_KIRO_PLACE = ".kiro/specs/*/tasks.md"
_OPENSPEC_PLACE = "openspec/changes/*/tasks.md"
_LINE_END = re.compile(r"(\r\n|\r|\n)")


@dataclass(frozen=True)
class Kind:
    """What is known of a format without loading its parser, which is slow to load."""

    module: str
    """The module in this package that has its `FORMAT`."""
    title: str
    names: str
    """Patterns, between spaces, for the end of its files' paths. The longest that fits wins."""
    places: str = ""
    """Where to look for it, between spaces. `*` is any name, and `{output}` a folder of BMAD's."""
    by_content: bool = False
    """Other files have such names too, so its `Format.claims` decides."""
    max_bytes: int = MAX_BACKLOG_BYTES
    if_missing: str = ""
    """What to do where the folder of its one place is there, and the file is not."""
    is_short_lived: bool = False
    """A project has one for each piece of work, so settings that name one are soon out of date."""

    @property
    def format(self) -> "Format":
        file_format: Format = import_module(f"tallow.backlog.{self.module}").FORMAT
        return file_format


# In the order of the search. Add at the end, so that a project keeps the backlog that it had.
KINDS = (
    Kind(
        "board",
        "BMAD sprint board",
        names="*.yaml *.yml",
        places="{implementation}/sprint-status.yaml "
        "_bmad-output/implementation-artifacts/sprint-status.yaml _bmad-output/sprint-status.yaml "
        "docs/sprint-artifacts/sprint-status.yaml docs/sprint-status.yaml sprint-status.yaml",
    ),
    Kind(
        "story_list",
        "BMAD story list",
        names="stories.yaml stories.yml *.stories.yaml *.stories.yml",
        places="{output}/specs/*/stories.yaml {planning}/specs/*/stories.yaml "
        "{planning}/*/stories.yaml {implementation}/*/stories.yaml "
        "specs/*/stories.yaml docs/specs/*/stories.yaml stories.yaml",
    ),
    Kind("prd", "Ralph PRD", "*.json", "scripts/ralph/prd.json ralph/prd.json prd.json"),
    Kind("deferred_work", "deferred work", f"{DEFERRED_WORK_FILE} *.{DEFERRED_WORK_FILE}"),
    Kind("github_issues", "GitHub issues", ".tallow-issues.jsonl", max_bytes=20_000_000),
    Kind("spec_kit", "spec-kit tasks", "specs/*/tasks.md", "specs/*/tasks.md"),
    Kind("checklist", "Markdown checklist", "*.md *.markdown *.txt", _PLAIN_PLACES),
    Kind("headings", "stories as headings", "*.md *.markdown", _PLAIN_PLACES, by_content=True),
    Kind("kiro", "Kiro spec", _KIRO_PLACE, _KIRO_PLACE, is_short_lived=True),
    Kind("openspec", "OpenSpec change", _OPENSPEC_PLACE, _OPENSPEC_PLACE, is_short_lived=True),
    Kind(
        "fix_plan", "Ralph fix plan", "fix_plan.md @fix_plan.md", ".ralph/fix_plan.md @fix_plan.md"
    ),
    Kind(
        "task_master",
        "Task Master",
        names=".taskmaster/tasks/*.json",
        places=".taskmaster/tasks/tasks.json",
        max_bytes=MAX_TRACKER_BYTES,
    ),
    Kind(
        "task_master",
        "older Task Master",
        names="tasks.json",
        places="tasks/tasks.json",
        by_content=True,
        max_bytes=MAX_TRACKER_BYTES,
    ),
    Kind(
        "beads",
        "Beads",
        names="*.jsonl",
        places=".beads/issues.jsonl",
        max_bytes=MAX_TRACKER_BYTES,
        if_missing="Make it once, with `bd export -o .beads/issues.jsonl`.",
    ),
    Kind(
        "backlog_md",
        "Backlog.md",
        names="backlog.config.yml *backlog/config.yml *backlog/config.yaml",
        places="backlog.config.yml backlog/config.yml backlog/config.yaml "
        ".backlog/config.yml .backlog/config.yaml",
    ),
)


@dataclass(frozen=True)
class Row:
    story: Story
    """Its dependencies are still as the file spells them. Its priority sets the order of work."""
    status_at: tuple[int, int] | None
    """The line and column, from 0, of the written status. None if it cannot be edited in place."""
    is_listed: bool = True
    """False for a story that the tool keeps out of sight, as under another tag."""


@dataclass(frozen=True)
class Database:
    """Statuses that are in no commit, and that every work tree shares."""

    exists: Callable[[Path], bool]
    refresh: Callable[[Path], None]
    """Runs the tool, so that `Tracker.sources` has what the database holds now."""


@dataclass(frozen=True)
class Tracker:
    """What a format adds when a tool keeps it in more than one file."""

    read: Callable[[Path, list[str], Mapping[Path, str]], tuple[list[Row], list[Problem]]]
    """Stands in for `Format.read`, and also takes the texts of the sources."""
    sources: Callable[[Path], list[Path]]
    """Gives the other files to read, which need not exist, and any folder that lists them."""
    owned: Callable[[Path], list[Path]]
    """Gives the tool's other files and folders. A change in them is never a story's work."""
    database: Database | None = None


@dataclass(frozen=True)
class Context:
    """What an agent is given besides the story's own text."""

    files: tuple[Path, ...] = ()
    """Files and folders to read first. Any that is missing, or outside the project, is left out."""
    text: str = ""


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, list[str]], tuple[list[Row], list[Problem]]]
    """Takes the file's lines, without their ends."""
    done: str
    """What replaces the written status of a finished story."""
    example: str | None
    """How to write a story. None if a file may have no stories."""
    awaiting_operator: str | None = None
    claims: Callable[[str], bool] | None = None
    """Tells from a file's text whether it has this format. See `Kind.by_content`."""
    with_state: Callable[[Backlog], Backlog] | None = None
    """Adds what is kept in other files."""
    status_files: Callable[[Path], list[Path]] | None = None
    """Gives the folder of the other files that hold statuses, and then those files."""
    write: Callable[[Path, Story, str, str], None] | None = None
    """Takes a status and a note, where writing is more than replacing a word."""
    context: Callable[[Path, Path, Story], Context] | None = None
    """Takes the project's root and the backlog's path."""
    story_files: Callable[[Path, str], list[Path]] | None = None
    """Gives the files of the story with this key, where the format has a place for them."""
    spec_file: Callable[[Path, Story], Path] | None = None
    """Gives where a story's plan is or belongs, where the format has a place for it."""
    tracker: Tracker | None = None
    has_files_beside: bool = False
    """Story files and deferred work belong in the backlog's own folder."""
    reuses_keys: bool = True
    """A key may later name other work, so a finished story is known by its title too."""
    forget: Callable[[], None] | None = None
    """Drops what it remembers of the texts that it has read."""


def kind_of(path: Path, text: str | None = None) -> Kind | None:
    """Return the file's format. Where its name is not enough, `text` stands in for the file."""
    if text is None and any(kind.by_content for kind in kinds_by_name(path)):
        with suppress(OSError):
            if (status := path.stat()).st_size > MAX_BACKLOG_BYTES:
                return _kind_of_large(path, (status.st_ino, status.st_size, status.st_mtime_ns))
    return _kind_by_text(path, text)


@lru_cache(maxsize=8)  # An editor asks at every keystroke.
def _kind_of_large(path: Path, _version: tuple[int, ...]) -> Kind | None:
    return _kind_by_text(path, None)


def _kind_by_text(path: Path, text: str | None) -> Kind | None:
    for kind in kinds_by_name(path):
        if not kind.by_content:
            return kind
        try:
            text = read_text(path, max_bytes=max_bytes_of(path)) if text is None else text
        except InputError:
            continue
        if (claims := kind.format.claims) and claims(text):
            return kind
    return None


def format_of(path: Path, text: str | None = None) -> Format:
    """Return the file's format, or one that reads nothing and says what a backlog is."""
    kind = kind_of(path, text)
    return kind.format if kind else Format(_refuse, done="", example=None)


@lru_cache(maxsize=64)
def kinds_by_name(path: Path) -> tuple[Kind, ...]:
    """Return the formats that a file of this name may have, the likeliest first."""
    name = Path(str(path).lower() + ("" if path.suffix else ".txt"))
    fits = [(p, kind) for kind in KINDS for p in kind.names.split() if name.match(p)]
    fits.sort(key=lambda fit: (len(fit[0]), fit[1].by_content), reverse=True)
    return tuple(dict.fromkeys(kind for _, kind in fits))


def max_bytes_of(path: Path) -> int:
    return max((kind.max_bytes for kind in kinds_by_name(path)), default=MAX_BACKLOG_BYTES)


def is_deferred_work(path: Path) -> bool:
    return f".{path.name.lower()}".endswith(f".{DEFERRED_WORK_FILE}")


def _refuse(path: Path, _lines: list[str]) -> tuple[list[Row], list[Problem]]:
    titles = ", ".join(kind.title for kind in KINDS if kind.places)
    message = f"A backlog is a .md, .yaml, .json or .jsonl file in one of these formats: {titles}."
    return [], [Problem(path, 1, message)]


def lines_of(text: str) -> list[str]:
    return _LINE_END.split(text.removeprefix(BOM))[::2]


def with_lines(text: str, changes: Mapping[int, list[str]]) -> str:
    """Replace each numbered line (from 0) with the lines given. Every other byte stays."""
    parts = _LINE_END.split(text.removeprefix(BOM))
    for index, lines in changes.items():
        parts[2 * index] = line_ending(text).join(lines)
        if not lines:
            parts[2 * index - 1 if index else 1] = ""
    return BOM * text.startswith(BOM) + "".join(parts)


def with_word(text: str, at: tuple[int, int], old: str, new: str) -> str:
    index, column = at
    line = lines_of(text)[index]
    return with_lines(text, {index: [line[:column] + new + line[column + len(old) :]]})
