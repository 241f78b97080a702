"""Fitting other people's text into a line, a name or a prompt."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path


def one_line(text: str, max_chars: int = 400) -> str:
    """The text without line breaks or control characters, cut to length."""
    printable = (" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    line = " ".join("".join(printable).split())
    return line if len(line) <= max_chars else f"{line[: max_chars - 1]}…"


def valid_unicode(text: str) -> str:
    """JSON can hold half a surrogate pair, which no file, hash, request or database can."""
    return text.encode(errors="replace").decode()


def safe_name(text: str) -> str:
    """One harmless segment of a path or a git ref. Different texts may give the same name."""
    return re.sub(r"\W+", "-", text)[:48].strip("-") or "unnamed"


def listing(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def shortened(text: str, max_chars: int) -> str:
    """Both ends are kept, since a fault is as often in how a text ends."""
    half = max_chars // 2
    return text if len(text) <= max_chars else f"{text[:half]} … {text[-half:]}"


def file_tail(path: Path, max_bytes: int) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - max_bytes, 0))
        return file.read(max_bytes).decode(errors="replace")


def local_time(timestamp: float, layout: str = "%Y-%m-%d %H:%M %Z") -> str:
    """Return the moment as text. It may come from a provider, so it may be in no calendar."""
    try:
        return datetime.fromtimestamp(timestamp, UTC).astimezone().strftime(layout)
    except (OverflowError, ValueError, OSError):
        return "an unknown time"
