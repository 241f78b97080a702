"""Finding the learned block in a Markdown file, and the rules in it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from markdown_it import MarkdownIt

from tallow.system.errors import RefusedError
from tallow.system.files import BOM

START = "<!-- TALLOW:LEARNED START -->"
END = "<!-- TALLOW:LEARNED END -->"
MARKER = re.compile(r"<!--\s*(TALLOW|SKILLOPT-SLEEP):LEARNED\s+(START|END)\s*-->", re.IGNORECASE)

_MARKER_LINE = re.compile(rf" {{0,3}}{MARKER.pattern}\s*", re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BULLET = re.compile(r"[-*+][ \t]+(?=\S)")
_INDENT = re.compile(r"  |\t")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("inline")


class BrokenBlockError(RefusedError):
    """Where the block lies is in doubt, so the file is not edited."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Piece:
    """A rule with all its lines, or any other line."""

    source: str
    rule: str = ""


@dataclass(frozen=True)
class Block:
    """A whole file, cut up around its block."""

    before: str
    start: str
    pieces: tuple[Piece, ...]
    end: str
    """The end marker, without its line end."""
    after: str

    @property
    def rules(self) -> list[str]:
        return [piece.rule for piece in self.pieces if piece.rule]

    @property
    def source(self) -> str:
        return self.start + "".join(piece.source for piece in self.pieces) + self.end

    @property
    def text(self) -> str:
        return self.before + self.source + self.after


@lru_cache(maxsize=8)  # A night asks about the same few texts for every call.
def find_block(text: str) -> Block | None:
    """Tallow's block, or else SkillOpt-Sleep's. None means that one can be appended."""
    bom = BOM if text.startswith(BOM) else ""
    lines: list[str] = _LINE.findall(text.removeprefix(BOM))
    fenced = _fenced_lines("".join(lines))
    markers = [
        (number, found[1].upper(), found[2].upper())
        for number, line in enumerate(lines)
        if number not in fenced and (found := _MARKER_LINE.fullmatch(line))
    ]
    markers = [marker for marker in markers if marker[1] == "TALLOW"] or markers
    if not markers:
        if opening := fenced.get(len(lines) + 1):
            message = "This code fence is never closed, so learned rules would be read as code."
            raise BrokenBlockError(opening, f"{message} Close it.")
        return None
    first, last = _extent([(number, side) for number, _, side in markers])
    end = lines[last].rstrip("\r\n")
    return Block(
        before=bom + "".join(lines[:first]),
        start=lines[first],
        pieces=_pieces(lines, first + 1, last, fenced),
        end=end,
        after="".join(lines[last:]).removeprefix(end),
    )


def _fenced_lines(text: str) -> dict[int, int]:
    """Each line index after a fence's opening, with the line number of that opening."""
    if "```" not in text and "~~~" not in text:
        return {}
    # The added lines show whether a fence is still open where a block would be appended.
    tokens = _MARKDOWN.parse(f"{text}\n\n\n{START}\n")
    fences = [token.map for token in tokens if token.type == "fence" and token.map]
    swallows = bool(tokens) and tokens[-1].type == "fence"
    count = len(_LINE.findall(text))
    fenced = {n: first + 1 for first, end in fences for n in range(first + 1, min(end, count))}
    return fenced | ({count + 1: fences[-1][0] + 1} if swallows else {})


def _extent(markers: list[tuple[int, str]]) -> tuple[int, int]:
    (first, side), *others = markers
    if side == "END":
        message = f"This end marker has no start marker. Remove it, or put {START} above the rules."
        raise BrokenBlockError(first + 1, message)
    if not others or others[0][1] == "START":
        message = "The learned block has no end marker. Add it after the last rule"
        raise BrokenBlockError(first + 1, f"{message}: this line, with END for START.")
    if len(others) > 1:
        message = "The learned block has already ended. Keep one start marker and one end marker."
        raise BrokenBlockError(others[1][0] + 1, message)
    return first, others[0][0]


def _pieces(lines: list[str], at: int, stop: int, fenced: dict[int, int]) -> tuple[Piece, ...]:
    pieces = []
    while at < stop:
        end, rule = at + 1, ""
        if at not in fenced and (bullet := _BULLET.match(lines[at])):
            for number in range(at + 1, stop):
                if lines[number].strip():
                    if not _INDENT.match(lines[number]):
                        break
                    end = number + 1
            rest = [line.removeprefix("  ") for line in lines[at + 1 : end]]
            rule = "\n".join(line.rstrip() for line in [lines[at][bullet.end() :], *rest])
        pieces.append(Piece("".join(lines[at:end]), rule))
        at = end
    return tuple(pieces)
