"""evidence.jsonl. A resumed night goes through its cycle again, so it writes the file again."""

import json
import threading
import time
from pathlib import Path
from typing import Any

from tallow.config.night import Night
from tallow.system.redact import redact


class Evidence:
    def __init__(self, folder: Path, settings: Night) -> None:
        self._path = folder / "evidence.jsonl"
        self._settings = settings
        self._lock = threading.Lock()
        self._count = 0
        self._path.unlink(missing_ok=True)

    def log(self, stage: str, event: str, **facts: object) -> None:
        if not self._settings.evidence_log:
            return
        cleaned = redacted(facts, self._settings.evidence_max_chars)
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            self._count += 1
            head = {"ts": time.time(), "seq": self._count, "stage": stage, "event": event}
            file.write(json.dumps(head | cleaned) + "\n")


def redacted(value: Any, max_chars: int | None = None) -> Any:
    """JSON data without secrets. Text is cut after redaction, so that no half of one is left."""
    if isinstance(value, str):
        return redact(value)[:max_chars]
    if isinstance(value, dict):
        return {key: redacted(member, max_chars) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [redacted(item, max_chars) for item in value]
    return value
