"""Fit other people's text into a line, a name or a prompt, and find JSON in a model's prose."""

import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_SEARCHED_CHARS = 200_000


def one_line(text: str, max_chars: int = 400) -> str:
    """Return the text without line breaks or control characters, cut to length."""
    printable = (" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    line = " ".join("".join(printable).split())
    return line if len(line) <= max_chars else f"{line[: max_chars - 1]}…"


def valid_unicode(text: str) -> str:
    """Replace any half of a surrogate pair, which JSON can hold and a file or database cannot."""
    return text.encode(errors="replace").decode()


def safe_name(text: str) -> str:
    """Return a harmless segment of a path or a git ref. Different texts may give the same one."""
    return re.sub(r"\W+", "-", text)[:48].strip("-") or "unnamed"


def listing(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def shortened(text: str, max_chars: int) -> str:
    """Cut the middle out of a long text, since a fault is as often in how it ends."""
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


def last_json_object(reply: str, member: str) -> dict[str, Any] | None:
    """Return the last outermost object in `reply` that has `member`, fenced or not."""
    text, decoder = reply[-_SEARCHED_CHARS:], json.JSONDecoder(strict=False)
    found, end = None, 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        if member in value:
            found = value
    return found
