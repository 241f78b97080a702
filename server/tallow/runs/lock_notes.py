"""What a worker writes in its lock files, for when the database cannot say it."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tallow.store.runs import State

# Every note has this size, so a later one needs no more room on a disk that has filled.
_NOTE_BYTES = 4_096
_REASON_CHARS = 300


@dataclass(frozen=True)
class Note:
    run_id: str = ""
    pid: int | None = None
    state: str = State.RUNNING
    reason: str = ""


def write_note(lock: int, note: Note) -> None:
    members = asdict(note) | {"reason": note.reason[:_REASON_CHARS]}
    with suppress(OSError):
        os.pwrite(lock, json.dumps(members).encode().ljust(_NOTE_BYTES), 0)


def read_note(path: Path) -> Note:
    """Return the note in this lock file, or an empty one."""
    try:
        return Note(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return Note()
