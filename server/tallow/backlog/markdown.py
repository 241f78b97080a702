"""Find a Markdown file's headings and boxes by line, which is far quicker than parsing it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)")
_HEADING = re.compile(r"\s{0,3}(#{1,6})\s++(.*)")
_BOX = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s++\[([^Pp])\](?!\()")


@dataclass(frozen=True)
class Section:
    level: int
    heading: str
    start: int
    end: int
    """The line, from 0, of the next heading that is not below this one."""


@dataclass(frozen=True)
class Box:
    line: int
    column: int
    written: str
    label: str

    @property
    def is_ticked(self) -> bool:
        return self.written in ("[x]", "[X]")


def visible(lines: Sequence[str]) -> list[str]:
    """Return the lines, with those in code fences and HTML comments left blank."""
    shown, fence, in_comment = [], "", False
    for line in lines:
        marks = _FENCE.match(line)
        in_comment = in_comment or (not fence and line.lstrip().startswith("<!--"))
        shown.append("" if fence or marks or in_comment else line)
        if in_comment:
            in_comment = "-->" not in line
        elif marks and not fence:
            fence = marks[1]
        elif marks and marks[1].startswith(fence) and line.strip() == marks[1]:
            fence = ""
    return shown


def sections(shown: Sequence[str]) -> list[Section]:
    found: list[Section] = []
    ends = [len(shown)] * 7  # By level, where the next heading of that level or above is.
    for index in reversed(range(len(shown))):
        if match := _HEADING.match(shown[index]):
            level = len(match[1])
            found.append(Section(level, match[2].strip().rstrip("# "), index, ends[level]))
            ends[level:] = [index] * (7 - level)
    return found[::-1]


def boxes(shown: Sequence[str], start: int, end: int) -> Iterator[Box]:
    for index in range(start, end):
        if match := _BOX.match(shown[index]):
            yield Box(index, match.start(1) - 1, f"[{match[1]}]", shown[index][match.end() :])
