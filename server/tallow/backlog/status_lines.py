"""Read and change a line such as "**Status:** 📋 Planned", as people write it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tallow.backlog.model import Status, spelled_plainly, status_of

_LABEL = re.compile(
    r"(?:^[^\w|\[]{0,12}_{0,2}|[|·]\s*+[*_]{0,2})(?:status|statut|estado)[*_]*+\s*+[:\uff1a]"
    r"|^\s*+\|[\s*]*+status[\s*]*+\|(?=[^|]*+\|\s*+$)",
    re.IGNORECASE,
)
_VALUE = re.compile(
    r"""[\s*_`"]*+(?P<sign>\[[ xX]\]|[^\w\s!-~]++)?(?P<gap>[\s*_`"\[]*+)"""
    r"(?P<words>[^\W\d_]++(?:[\s_'-][^\W\d_]++){0,3})?"
)
_MORE_SPELLINGS = {
    Status.TODO: "planned open new ready not-started not-done approved",
    Status.IN_PROGRESS: "doing started wip in-development partial partially",
    Status.REVIEW: "under-review needs-review testing in-testing",
    Status.DONE: "closed finished implemented delivered shipped resolved fixed released",
    Status.SKIPPED: "archived cancelled canceled on-hold idea proposed rejected superseded "
    "obsolete dropped postponed won't-do won't-fix wontfix",
}
_STATUSES = {word: status for status, words in _MORE_SPELLINGS.items() for word in words.split()}
TICK = "\N{WHITE HEAVY CHECK MARK}"


@dataclass(frozen=True)
class StatusLine:
    at: tuple[int, int]
    written: str
    """The status's words, and any emoji or box before them."""
    status: Status | None
    done: str
    """What to write in its place, in the same style, when the story is done."""


def status_line(shown: Sequence[str], indexes: Iterable[int]) -> StatusLine | None:
    """Return the first status among these lines."""
    for index in indexes:
        label = _LABEL.search(shown[index])
        value = label and _VALUE.match(shown[index], label.end())
        if value and (value["sign"] or value["words"]):
            return _read(index, value)
    return None


def _read(index: int, value: re.Match[str]) -> StatusLine:
    sign, words = value["sign"] or "", value["words"] or ""
    column = value.start("sign" if sign else "words")
    if not words:
        return StatusLine((index, column), sign, Status.DONE if TICK in sign else None, TICK)
    # A remark may follow the status, so the longest start that is known counts.
    starts = [words[: word.end()] for word in re.finditer(r"[^\s_-]+", words)]
    known = next(filter(_status_of, reversed(starts)), words)
    done = "DONE" if known.isupper() else "done" if known.islower() else "Done"
    if sign:
        done = ("[x]" if sign.startswith("[") else TICK) + value["gap"] + done
    written = (sign + value["gap"] if sign else "") + known
    return StatusLine((index, column), written, _status_of(known), done)


def _status_of(words: str) -> Status | None:
    return status_of(words) or _STATUSES.get(spelled_plainly(words))
