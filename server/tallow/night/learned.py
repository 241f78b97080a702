"""Editing the rules in a file's learned block. No byte outside the block changes.

Each function raises BrokenBlockError for a file in which the block's place is in doubt.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallow.night.block import END, MARKER, START, Block, BrokenBlockError, Piece, find_block
from tallow.night.edit import Edit
from tallow.system.files import BOM, line_ending

_HEADING = "## Learned preferences & procedures"
_NOTICE = "_Tallow proposes these rules, one to a bullet. You may edit them._"
_OLD_NOTICE = re.compile(r"^[_*].*SkillOpt-Sleep.*[_*](?=\s*$)")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Applied:
    text: str
    applied: list[Edit]
    unmatched: list[Edit]
    """Edits that would change nothing."""
    oversize: list[Edit]
    """Edits that would grow the rules past the limit."""


def apply_edits(text: str, edits: Sequence[Edit], *, max_chars: int = 0) -> Applied:
    """Apply the edits in order. `max_chars` bounds the rules' total length; 0 is no limit."""
    block = _taken_over(find_block(text) or _appended(text))
    applied, unmatched, oversize = [], [], []
    for edit in edits:
        edited = replace(block, pieces=tuple(_edited(block, edit)))
        if edited.rules == block.rules or not _reads_back(edited):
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
    """The text that no edit changes, not even the first, and the rest."""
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
        if old or _words(now) != _words(_appended(before)):
            return now.text
    if old:
        return now.before + old.source + now.after
    above = now.before.removesuffix(new.before.removeprefix(before))
    below = re.sub(r"\A(?:\r\n?|\n)", "", now.after)
    if not below:
        return above if now.before == new.before else re.sub(r"(\r\n|\n|\r)\1\Z", r"\1", now.before)
    return (above if above.endswith(("\n", "\r")) else now.before) + below


def _with_rules_reverted(block: Block, old: list[str], new: list[str]) -> Block:
    added = {_key(rule) for rule in new if rule not in old}
    kept = [it for it in block.pieces if it.rule in old or _key(it.rule) not in added]
    for number, rule in enumerate(old):
        if rule not in new and _key(rule) not in (_key(piece.rule) for piece in kept):
            later = (at for at, piece in enumerate(kept) if piece.rule in old[number + 1 :])
            kept.insert(next(later, _end_of_rules(kept)), _bullet(rule, block))
    return replace(block, pieces=tuple(kept))


def _appended(text: str) -> Block:
    newline = line_ending(text)
    gap = newline * (1 if text.endswith(("\n", "\r")) else 2) if text.removeprefix(BOM) else ""
    if text.endswith("\r") and newline == "\n":
        gap += newline
    pieces = tuple(Piece(line + newline) for line in (_HEADING, "", _NOTICE, ""))
    return Block(text + gap, START + newline, pieces, END, newline)


def _taken_over(block: Block) -> Block:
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
    """A model's text, without its own bullet or anything that could pass for a marker."""
    printable = _UNPRINTABLE.sub(" ", re.sub(r"\r\n?", "\n", content))
    harmless = MARKER.sub(lambda marker: f"&lt;{marker[0][1:]}", printable)
    lines = harmless.strip().removeprefix("- ").lstrip().split("\n")
    return "\n".join(line.rstrip() for line in lines)


def _bullet(rule: str, block: Block) -> Piece:
    first, *rest = rule.split("\n")
    lines = [f"- {first}", *(line and f"  {line}" for line in rest)]
    return Piece("".join(line + line_ending(block.start) for line in lines), rule)


def _reads_back(block: Block) -> bool:
    """False for the odd rule whose Markdown would swallow its neighbours or the end marker."""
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
