"""What a story's agents said and did, for a person to read."""

import re
import textwrap
import time
from collections.abc import Sequence
from functools import lru_cache
from itertools import count, takewhile
from pathlib import Path

from tallow.agents.activity import Entry, narrate
from tallow.meter.budget_status import budget_status_of
from tallow.store.runs import Run, State
from tallow.store.sessions import Session
from tallow.system.text import file_tail, one_line

MAX_SESSIONS = 6
MAX_ENTRIES = 300
MAX_OUTPUT_LINES = 6
_TAIL_BYTES = 4 << 20
_MAX_ENTRY_CHARS = 2_000
_MARKS = {"command": "$ ", "output": "  │ ", "edit": "✎ ", "tool": "→ ", "error": "✗ "}
_LEFT_OUT = "… earlier steps are left out. The run's folder has the whole output."
_UNPRINTABLE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def session_log(run: Run, run_folder: Path, workdir: Path, sessions: Sequence[Session]) -> str:
    """Return the log of the sessions, oldest first, so that it ends with what happens now."""
    parts = [_LEFT_OUT] if len(sessions) > MAX_SESSIONS else []
    for session in sessions[-MAX_SESSIONS:]:
        began = time.strftime("%H:%M:%S", time.localtime(session.started_at))
        parts.append(f"━━ {session.stage} · {session.agent} · {began}")
        outputs = (run_folder / session.folder / f"stdout-{number}.log" for number in count(1))
        launches = tuple((path, path.stat().st_size) for path in takewhile(Path.exists, outputs))
        parts += [_steps(session.agent, launches, workdir), _ending(run, session)]
    return "\n\n".join(filter(None, parts)) or "No session has begun yet."


def printable(text: str) -> str:
    """Return a program's output without its terminal codes."""
    return _UNPRINTABLE.sub("", text)


@lru_cache(maxsize=2 * MAX_SESSIONS)
def _steps(agent: str, launches: tuple[tuple[Path, int], ...], workdir: Path) -> str:
    """Return one session's steps. Each output's size is in the cache key, so growth is seen."""
    entries: list[Entry] = []
    is_cut = False
    for path, size in reversed(launches):
        entries[:0] = narrate(agent, file_tail(path, _TAIL_BYTES).encode())
        if is_cut := size > _TAIL_BYTES or len(entries) > MAX_ENTRIES:
            break
    lines, was_talking = [_LEFT_OUT, ""] if is_cut else [], None
    for entry in entries[-MAX_ENTRIES:]:
        if was_talking is not None and was_talking != (entry.kind == "words"):
            lines.append("")
        was_talking = entry.kind == "words"
        lines.append(_lines(entry, workdir))
    return "\n".join(lines)


def _lines(entry: Entry, workdir: Path) -> str:
    text = printable(entry.text).replace(f"{workdir}/", "").strip("\n")
    if entry.kind == "words":
        return textwrap.indent(_cut(text), "  ")
    lines = text.split("\n")
    if (hidden := len(lines) - MAX_OUTPUT_LINES) > 1:
        note = f"… {hidden:,} more lines"
        is_output = entry.kind == "output"  # How a command ended says the most.
        lines = [note, *lines[hidden:]] if is_output else [*lines[:MAX_OUTPUT_LINES], note]
    mark = _MARKS[entry.kind]
    return mark + _cut(f"\n{mark if entry.kind == 'output' else '  '}".join(lines))


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_ENTRY_CHARS else f"{text[:_MAX_ENTRY_CHARS]}…"


def _ending(run: Run, session: Session) -> str:
    unended = "working" if run.state is State.RUNNING else "interrupted"
    outcome = (session.outcome or unended).replace("_", " ")
    cause = f". {one_line(session.cause)}" if session.cause else ""
    return f"── {outcome} · {budget_status_of(session, run.display_weight)}{cause}"
