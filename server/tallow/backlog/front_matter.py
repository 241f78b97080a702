"""Read and edit the front matter of a spec file."""

import re
from dataclasses import dataclass

from tallow.backlog.formats import lines_of, with_lines, with_word

MAX_SPEC_BYTES = 2_000_000
_STATUS = re.compile(r"""( ?status\s*+:\s*+["']?\s*+)([^#"']*+)""", re.IGNORECASE)


@dataclass(frozen=True)
class FrontMatter:
    lines: list[str]
    status: str = ""
    status_at: tuple[int, int] | None = None


def front_matter(text: str) -> FrontMatter:
    lines = lines_of(text)
    ends = (i for i, line in enumerate(lines) if i and line.strip() in ("---", "..."))
    end = next(ends, 0) if lines[0].strip() == "---" else 0
    for index in range(1, end):
        if match := _STATUS.match(lines[index]):
            return FrontMatter(lines[1:end], match[2].strip(), (index, match.end(1)))
    return FrontMatter(lines[1:end])


def with_status(text: str, status: str) -> str:
    """Return the text with only its status word changed, or with one added."""
    found, lines = front_matter(text), lines_of(text)
    if found.status_at and found.status:
        return with_word(text, found.status_at, found.status, status)
    line = f"status: {status}"
    if found.status_at:
        return with_lines(text, {found.status_at[0]: [line]})
    return with_lines(
        text, {0: [lines[0], line] if found.lines else ["---", line, "---", lines[0]]}
    )
