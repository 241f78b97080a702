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
    Status.TODO: "planned open new ready not-started not-done approved ready-to-start "
    "ready-for-development ready-for-implementation",
    Status.IN_PROGRESS: "doing started wip inprogress in-development partial partially",
    Status.REVIEW: "under-review needs-review pending-review testing in-testing ready-for-qa",
    Status.DONE: "closed finished implemented delivered shipped resolved fixed released",
    Status.SKIPPED: "archived cancelled canceled on-hold idea proposed rejected superseded "
    "obsolete dropped postponed won't-do won't-fix wontfix",
}
_STATUSES = {word: status for status, words in _MORE_SPELLINGS.items() for word in words.split()}
_TICK = "\N{WHITE HEAVY CHECK MARK}"
_PLANNED_FOR = re.compile(r"planned\s(?:for|in)\b", re.IGNORECASE)
# A tick in the middle of a sentence, as in "Show a ✅ when paid", is a part of the title.
_TITLE_SAYS_DONE = re.compile(
    rf"^(?:~~|\[[xX]\])|^(?:\S++\s(?:\d\S*+\s)?)?\W*?{_TICK}|{_TICK}(?![\s\ufe0f]*+[a-z])"
)
_REMARK = re.compile(r"(?:[(\[|]|\s-\s|[^\w\s!-~])[\s*_]*+([A-Za-z][A-Za-z' -]{0,40})")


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


def status_in_title(title: str) -> tuple[Status | None, str]:
    """Return what a remark such as "(blocked)" or "- DONE" says of a story, and its words."""
    for remark in map(str.strip, _REMARK.findall(title)):
        words = _without_remark(remark) if remark.split()[0].isupper() else remark
        if (status := _status_of(words)) in (Status.DONE, Status.SKIPPED, Status.IN_PROGRESS):
            return status, words
    return Status.DONE if _TITLE_SAYS_DONE.search(title) else None, ""


def _read(index: int, value: re.Match[str]) -> StatusLine:
    sign, words = value["sign"] or "", value["words"] or ""
    column = value.start("sign" if sign else "words")
    if not words:
        return StatusLine((index, column), sign, Status.DONE if _TICK in sign else None, _TICK)
    known = _without_remark(words)
    done = "DONE" if known.isupper() else "done" if known.islower() else "Done"
    if sign:
        done = ("[x]" if sign.startswith("[") else _TICK) + value["gap"] + done
    written = (sign + value["gap"] if sign else "") + known
    return StatusLine((index, column), written, _status_of(known), done)


def _without_remark(words: str) -> str:
    """Return the longest start that is a status. "Ready to ship" is not work that is ready."""
    starts = [words[: word.end()] for word in re.finditer(r"[^\s_-]+", words)]
    known = next(filter(_status_of, reversed(starts)), words)
    return words if _status_of(known) is Status.TODO and not _PLANNED_FOR.match(words) else known


def _status_of(words: str) -> Status | None:
    return status_of(words) or _STATUSES.get(spelled_plainly(words))
