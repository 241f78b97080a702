"""BMAD's story and spec files, and the result that its unattended dev skill leaves in them."""

import re
from dataclasses import dataclass
from pathlib import Path

from tallow.backlog.bmad import DEV_SKILLS, bmad_folders, is_inside, uses_bmad
from tallow.backlog.files import read_backlog
from tallow.backlog.formats import Context, format_of, lines_of
from tallow.backlog.front_matter import MAX_SPEC_BYTES, front_matter, with_status
from tallow.backlog.keys import leading_numbers
from tallow.backlog.model import Story, spelled_plainly
from tallow.system.files import read_text, write_atomically
from tallow.system.text import one_line, safe_name

_FENCE = re.compile(r"\s*+(`{3,}|~{3,})")
_RESULT_HEADING = re.compile(r"\s*##\s+auto\s+run\s+result\b", re.IGNORECASE)
_STATUS_LINE = re.compile(r"[\s*_+-]*+status[*_]*+\s*+:[\s*_`]*+([a-z]+(?:[-_][a-z]+)*)", re.I)
_STORY_LOCATION = re.compile(r"""story_location\s*:[\s"']*(?:\{project-root\}/)?([^#"']*)""")


@dataclass(frozen=True)
class SkillResult:
    status: str
    """In lower case with dashes: "done", "blocked", "awaiting-operator" or another word."""
    detail: str
    closes_deferred: tuple[str, ...] = ()


def story_files(root: Path, backlog_path: Path, key: str) -> list[Path]:
    """Return the story file and then the spec, if they exist under this root."""
    backlog_path = root / backlog_path
    file_format = format_of(backlog_path)
    if file_format.story_files:
        found = file_format.story_files(backlog_path, key)
    else:
        files = [f for folder in _folders(root, backlog_path) for f in sorted(folder.glob("*.md"))]
        # A story called "Changelog" is about CHANGELOG.md, and not described by it.
        is_numbered = file_format.has_files_beside or re.search(r"\d", key)
        prefixes = ("", "spec-") if is_numbered else ("spec-",)
        found = [f for prefix in prefixes for f in _named(files, prefix, key, backlog_path)]
    return [path for path in found if path.is_file() and is_inside(root, path)]


def story_context(root: Path, backlog_path: Path, key: str) -> Context:
    """Return what the backlog's format gives an agent for this story, as found under this root."""
    backlog_path = root / backlog_path
    find = format_of(backlog_path).context
    story = read_backlog(backlog_path).find(key) if find and backlog_path.exists() else None
    context = find(root, backlog_path, story) if find and story else Context()
    files = (path for path in context.files if is_inside(root, path) and path.exists())
    return Context(tuple(files), context.text)


def spec_path(root: Path, backlog_path: Path, story: Story) -> Path:
    """Return where the story's plan is, or else where it belongs."""
    backlog_path = root / backlog_path
    if spec_file := format_of(backlog_path).spec_file:
        return spec_file(backlog_path, story)
    specs = [f for f in story_files(root, backlog_path, story.key) if f.name.startswith("spec-")]
    name = story.key if re.fullmatch(r"[\w.-]{1,80}", story.key) else safe_name(story.key)
    return specs[0] if specs else _folders(root, backlog_path)[0] / f"spec-{name}.md"


def skill_result(root: Path, backlog_path: Path, key: str, *, since: float) -> SkillResult | None:
    """Return the result in the newest file written since then, preferring the story's own."""
    own = [path for path in story_files(root, backlog_path, key) if path.name != "SPEC.md"]
    halts = [
        path
        for folder in {bmad_folders(root).implementation, (root / backlog_path).parent}
        for name in DEV_SKILLS
        for path in folder.glob(f"{name}-result-*.md")
        if path.is_file() and is_inside(root, path)
    ]
    for paths in (own, halts):
        written = sorted(((path.stat().st_mtime, path) for path in paths), reverse=True)
        for modified, path in written:
            if modified >= since and (result := _result(path)):
                return result
    return None


def unblock(root: Path, backlog_path: Path, key: str) -> None:
    """Put a blocked spec back in progress, since the skill and a story list both halt on one."""
    for path in story_files(root, backlog_path, key):
        text = read_text(path, max_bytes=MAX_SPEC_BYTES)
        if path.name != "SPEC.md" and spelled_plainly(front_matter(text).status) == "blocked":
            write_atomically(path, with_status(text, "in-progress"))


def _folders(root: Path, backlog_path: Path) -> list[Path]:
    """Return the folders that may hold story files. The first is where new specs go."""
    is_board = format_of(backlog_path).has_files_beside
    homes = [bmad_folders(root).implementation] if uses_bmad(root) else []
    homes.insert(0 if is_board else len(homes), backlog_path.parent)
    folders = [folder for home in homes for folder in (home, home / "stories")]
    if is_board and backlog_path.is_file():
        lines = lines_of(read_text(backlog_path, max_bytes=MAX_SPEC_BYTES))
        hints = (root / hint[1].strip() for hint in map(_STORY_LOCATION.match, lines) if hint)
        folders += (hint for hint in hints if is_inside(root, hint))
    return list(dict.fromkeys(folders))


def _named(files: list[Path], prefix: str, key: str, backlog_path: Path) -> list[Path]:
    """Return the file named after the key, or else the only one with the key's numbers."""
    names = {
        file: file.stem.lower().removeprefix(prefix)
        for file in files
        if file.stem.lower().startswith(prefix) and file != backlog_path
    }
    if exact := [file for file, name in names.items() if name == key.lower()]:
        return exact[:1]
    numbers = leading_numbers(key)
    if len(numbers) < 2:
        return []
    near = [
        f for f, name in names.items() if leading_numbers(name.removeprefix("story-")) == numbers
    ]
    # Numbers repeat, and then the file may be another story's. A worktree may have no backlog.
    stories = read_backlog(backlog_path).stories if backlog_path.exists() else ()
    twins = (story for story in stories if leading_numbers(story.key) == numbers)
    return near if len(near) == 1 and all(story.key == key for story in twins) else []


def _result(path: Path) -> SkillResult | None:
    text = read_text(path, max_bytes=MAX_SPEC_BYTES)
    front, section = front_matter(text), _last_result_section(lines_of(text))
    reported = next((match[1] for match in map(_STATUS_LINE.match, section) if match), "")
    words = [spelled_plainly(word) for word in (front.status, reported) if word]
    if not words:
        return None
    # YAML is slow to load, and most projects have no spec.
    from tallow.backlog.lenient_yaml import compose, items, member, text_of, texts_of

    members = next(iter(compose(front.lines)[0]), None)
    actions = member(members, "operator_actions")
    body = section or (lines_of(text)[len(front.lines) + 2 :] if "-result-" in path.name else [])
    details = [text_of(actions), *map(text_of, items(actions)), *body]
    detail = " ".join(_without_status(line) for line in details)
    status = "blocked" if "blocked" in words else words[0]
    return SkillResult(
        status,
        one_line(detail, 1_000) or f"{path.name} says {status}.",
        texts_of(member(members, "closes_deferred")),
    )


def _without_status(line: str) -> str:
    status = _STATUS_LINE.match(line)
    return line[status.end() :].lstrip("*_`.") if status else line


def _last_result_section(lines: list[str]) -> list[str]:
    section: list[str] = []
    fence, inside = "", False
    for line in lines:
        marks = _FENCE.match(line)
        if fence:
            fence = "" if marks and marks[1].startswith(fence) else fence
        elif marks:
            fence = marks[1]
        elif _RESULT_HEADING.match(line):
            section, inside = [], True
        elif line.startswith(("# ", "## ")):
            inside = False
        elif inside:
            section.append(line)
    return section
