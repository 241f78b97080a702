"""The trailers of a commit message, which say what a run did with a story."""

import hashlib
import re
from enum import StrEnum

from tallow.system.text import one_line

# With the rest of a trailer, this fits the 100 characters that commitlint allows a line.
_MAX_KEY_CHARS = 56


class Ending(StrEnum):
    DONE = "Done"
    DEFERRED = "Deferred"
    SET_ASIDE = "Set-Aside"


def tells_of_done(messages: str, key: str, run_id: str) -> bool:
    """Return whether these commit messages say that the run finished the story."""
    carried = rf"Tallow-With: {re.escape(_short(key))}\s+(Tallow-With: .*\s+)*Tallow-Done: .*"
    is_carried = re.search(rf"{carried}\(run {re.escape(run_id)}\)", messages)
    return bool(is_carried) or trailer(key, run_id, Ending.DONE) in messages


def trailer(key: str, run_id: str, ending: Ending) -> str:
    return f"Tallow-{ending}: {_short(key)} (run {run_id})"


def carried_trailer(key: str) -> str:
    return f"Tallow-With: {_short(key)}"


def _short(key: str) -> str:
    if len(line := one_line(key)) <= _MAX_KEY_CHARS:
        return line
    return f"{line[: _MAX_KEY_CHARS - 9]}~{hashlib.sha256(line.encode()).hexdigest()[:8]}"
