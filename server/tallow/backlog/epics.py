"""Find a BMAD story's section in the epics, which is all there is of it until it has a file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tallow.backlog.bmad import bmad_folders, is_inside
from tallow.backlog.formats import Context, lines_of
from tallow.backlog.front_matter import MAX_SPEC_BYTES
from tallow.backlog.keys import leading_numbers
from tallow.backlog.markdown import sections, visible
from tallow.backlog.model import Story
from tallow.backlog.specs import story_files
from tallow.system.errors import InputError
from tallow.system.files import read_text
from tallow.system.text import shortened

# The word before the numbers may be in any language.
_HEADING = re.compile(r"(\D{0,30}+)(\d++[a-z]?(?:[.-]\d++[a-z]?)++)(.*)", re.IGNORECASE)
_NOT_A_STORY = re.compile(r"\b(?:epic|n?fr|v)\W*$", re.IGNORECASE)
_MAX_SECTION_CHARS = 20_000


class _Match(NamedTuple):
    is_exact: bool
    shared_words: int
    path: Path
    text: str


def epic_context(root: Path, board: Path, story: Story) -> Context:
    if any(not path.name.startswith("spec-") for path in story_files(root, board, story.key)):
        return Context()
    matches = [match for path in _epic_files(root) for match in _matches(path, story)]
    if not matches:
        return Context()
    # Numbers repeat among a project's sets of epics, and then the title tells them apart.
    best = max(matches, key=lambda match: (match.is_exact, match.shared_words))
    name = best.path.relative_to(root).as_posix()
    return Context(text=f"From {name}:\n\n{shortened(best.text, _MAX_SECTION_CHARS)}")


def _epic_files(root: Path) -> list[Path]:
    folders = bmad_folders(root)
    found = (
        path
        for folder in (folders.planning, folders.output, root / "docs")
        for pattern in ("*.md", "*/*.md")
        for path in sorted(folder.glob(pattern))
        if "epic" in path.relative_to(folder).as_posix().lower() and is_inside(root, path)
    )
    return [*dict.fromkeys(found)]


def _matches(path: Path, story: Story) -> Iterator[_Match]:
    try:
        lines = lines_of(read_text(path, max_bytes=MAX_SPEC_BYTES))
    except InputError:
        return
    wanted = leading_numbers(story.key.lower().removeprefix("story-"))
    for section in sections(visible(lines)):
        heading = _HEADING.match(section.heading)
        if not heading or _NOT_A_STORY.search(heading[1]):
            continue
        numbers = leading_numbers(heading[2])
        shared_words = len(_words(heading[3]) & _words(f"{story.key} {story.title}"))
        # A title that begins with a number, as in 1-2-3d-view, adds one to the key's.
        if numbers and (numbers == wanted or (numbers == wanted[:-1] and shared_words)):
            text = "\n".join(lines[section.start : section.end]).rstrip("\n- ")
            yield _Match(numbers == wanted, shared_words, path, text)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", text.lower()))
