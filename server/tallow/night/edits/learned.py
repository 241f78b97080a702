"""Find and edit the rules in a Markdown file's learned block. No byte outside the block changes.

Each function raises BrokenBlockError if it is unclear where the file's block is.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from markdown_it import MarkdownIt

from tallow.system.errors import RefusedError
from tallow.system.files import BOM, line_ending

_HEADING = "## Learned preferences & procedures"
_NOTICE = "_Tallow proposes these rules, one to a bullet. You may edit them._"
_OLD_NOTICE = re.compile(r"^[_*].*SkillOpt-Sleep.*[_*](?=\s*$)")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

START = "<!-- TALLOW:LEARNED START -->"
END = "<!-- TALLOW:LEARNED END -->"
MARKER = re.compile(r"<!--\s*(TALLOW|SKILLOPT-SLEEP):LEARNED\s+(START|END)\s*-->", re.IGNORECASE)

_MARKER_LINE = re.compile(rf" {{0,3}}{MARKER.pattern}\s*", re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BULLET = re.compile(r"[-*+][ \t]+(?=\S)")
_INDENT = re.compile(r"  |\t")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("inline")


@dataclass(frozen=True)
class Edit:
    op: str
    """This is "add", "replace" or "delete". Anything else that a model says changes nothing."""
    content: str = ""
    anchor: str = ""
    rationale: str = ""
    among: tuple[str, ...] | None = None
    """Once the edit is staged, its anchor may match only these rules, as it did in its trial."""


@dataclass(frozen=True)
class Applied:
    text: str
    applied: list[Edit]
    unmatched: list[Edit]
    """These edits would change nothing."""
    oversize: list[Edit]
    """These edits would grow the rules past the limit."""


@dataclass(frozen=True)
class Piece:
    """A rule with all its lines, or any other line."""

    source: str
    rule: str = ""


@dataclass(frozen=True)
class Block:
    """A whole file, divided into its learned block and the text around that."""

    before: str
    start: str
    pieces: tuple[Piece, ...]
    end: str
    """This is the end marker, without its line end."""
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


class BrokenBlockError(RefusedError):
    """It is unclear where the learned block is, so the file is not edited."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def apply_edits(text: str, edits: Sequence[Edit], *, max_chars: int = 0) -> Applied:
    """Apply the edits in order. `max_chars` bounds the rules' total length; 0 is no limit."""
    block = _with_our_markers(find_block(text) or _new_block(text))
    applied, unmatched, oversize = [], [], []
    for edit in edits:
        edited = replace(block, pieces=tuple(_edited(block, edit)))
        if edited.rules == block.rules or not _parses_the_same(edited):
            unmatched.append(edit)
        elif max_chars and _size(edited) > max(max_chars, _size(block)):
            oversize.append(edit)
        else:
            applied.append(edit)
            block = edited
    return Applied(block.text if applied else text, applied, unmatched, oversize)


def rules_of(text: str) -> list[str]:
    block = find_block(text)
    return block.rules if block else []


def has_rule(text: str, content: str) -> bool:
    return _key(_as_rule(content)) in map(_key, rules_of(text))


def split_at_block(text: str) -> tuple[str, str]:
    """Return the text above the block, which no edit ever changes, and the rest."""
    block = find_block(text)
    stable = (block.before if block else text).rstrip()
    return stable, text[len(stable) :]


def revert(text: str, *, before: str, after: str) -> str:
    """Take the change from `before` to `after` out of `text`, keeping what was edited since."""
    if text in (before, after):
        return before
    now, old, new = find_block(text), find_block(before), find_block(after)
    if now is None or new is None:
        return text
    old_rules = old.rules if old else []
    if now.source != new.source:
        now = _with_rules_reverted(now, old_rules, new.rules)
        if old or _words(now) != _words(_new_block(before)):
            return now.text
    if old:
        return now.before + old.source + now.after
    above = now.before.removesuffix(new.before.removeprefix(before))
    below = re.sub(r"\A(?:\r\n?|\n)", "", now.after)
    if not below:
        return above if now.before == new.before else re.sub(r"(\r\n|\n|\r)\1\Z", r"\1", now.before)
    return (above if above.endswith(("\n", "\r")) else now.before) + below


@lru_cache(maxsize=8)  # A night asks about the same few texts for every call.
def find_block(text: str) -> Block | None:
    """Return Tallow's block, or else SkillOpt-Sleep's. None means that one can be appended."""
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


def _with_rules_reverted(block: Block, old: list[str], new: list[str]) -> Block:
    added = {_key(rule) for rule in new if rule not in old}
    kept = [it for it in block.pieces if it.rule in old or _key(it.rule) not in added]
    for number, rule in enumerate(old):
        if rule not in new and _key(rule) not in (_key(piece.rule) for piece in kept):
            later = (at for at, piece in enumerate(kept) if piece.rule in old[number + 1 :])
            kept.insert(next(later, _end_of_rules(kept)), _bullet(rule, block))
    return replace(block, pieces=tuple(kept))


def _new_block(text: str) -> Block:
    newline = line_ending(text)
    gap = newline * (1 if text.endswith(("\n", "\r")) else 2) if text.removeprefix(BOM) else ""
    if text.endswith("\r") and newline == "\n":
        gap += newline
    pieces = tuple(Piece(line + newline) for line in (_HEADING, "", _NOTICE, ""))
    return Block(text + gap, START + newline, pieces, END, newline)


def _with_our_markers(block: Block) -> Block:
    if "TALLOW" in block.start.upper():
        return block
    pieces = (
        piece if piece.rule else Piece(_OLD_NOTICE.sub(_NOTICE, piece.source))
        for piece in block.pieces
    )
    start, end = MARKER.sub(START, block.start), MARKER.sub(END, block.end)
    return replace(block, start=start, pieces=tuple(pieces), end=end)


def _edited(block: Block, edit: Edit) -> list[Piece]:
    pieces, rule = list(block.pieces), _as_rule(edit.content)
    anchor = _key(_as_rule(edit.anchor)) or (_key(rule) if edit.op == "delete" else "")
    matched = [at for at, piece in enumerate(pieces) if anchor and anchor in _key(piece.rule)]
    if edit.among is not None:
        matched = [at for at in matched if _key(pieces[at].rule) in map(_key, edit.among)]
    if edit.op == "add" and rule:
        place = _end_of_rules(pieces)
    elif matched and (edit.op == "delete" or (edit.op == "replace" and rule)):
        place, gone = matched[0], set(matched)
        pieces = [piece for at, piece in enumerate(pieces) if at not in gone]
    else:
        return pieces
    if edit.op != "delete" and _key(rule) not in (_key(piece.rule) for piece in pieces):
        pieces.insert(place, _bullet(rule, block))
    return pieces


def _end_of_rules(pieces: Sequence[Piece]) -> int:
    return max((at + 1 for at, piece in enumerate(pieces) if piece.rule), default=len(pieces))


def _as_rule(content: str) -> str:
    """Return a model's text without its own bullet, or anything that could pass for a marker."""
    printable = _UNPRINTABLE.sub(" ", re.sub(r"\r\n?", "\n", content))
    harmless = MARKER.sub(lambda marker: f"&lt;{marker[0][1:]}", printable)
    lines = harmless.strip().removeprefix("- ").lstrip().split("\n")
    return "\n".join(line.rstrip() for line in lines)


def _bullet(rule: str, block: Block) -> Piece:
    first, *rest = rule.split("\n")
    lines = [f"- {first}", *(line and f"  {line}" for line in rest)]
    return Piece("".join(line + line_ending(block.start) for line in lines), rule)


def _parses_the_same(block: Block) -> bool:
    """Return False if a rule's Markdown would swallow its neighbours or the end marker."""
    # An indented block may lie in a list, and then the text above it bears on how it reads.
    text = block.text if block.start.startswith(" ") else block.source
    try:
        return rules_of(text) == block.rules
    except BrokenBlockError:
        return False


def _key(rule: str) -> str:
    return " ".join(unicodedata.normalize("NFC", rule).lower().split())


def _size(block: Block) -> int:
    return sum(map(len, block.rules))


def _words(block: Block) -> list[str]:
    return block.source.split()


def _fenced_lines(text: str) -> dict[int, int]:
    """Map the index of each line inside a code fence to the line number of the fence's start."""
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
