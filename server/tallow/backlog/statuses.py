"""The status words that boards use."""

import re

from tallow.backlog.model import Status

_SPELLINGS = {
    Status.TODO: "backlog ready-for-dev drafted draft todo to-do pending",
    Status.IN_PROGRESS: "in-progress",
    Status.REVIEW: "review in-review ready-for-review",
    Status.DONE: "done completed complete",
    Status.SKIPPED: "blocked deferred awaiting-operator skipped deprecated optional merged "
    "included",
}
_STATUSES = {word: status for status, words in _SPELLINGS.items() for word in words.split()}


def status_of(word: str) -> Status | None:
    return _STATUSES.get(spelled_plainly(word))


def spelled_plainly(word: str) -> str:
    return re.sub(r"[\s_]+", "-", word.strip().lower())
