"""What the cycle keeps in a night's folder: its frozen inputs, and its log of evidence."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from tallow.config.models import Settings
from tallow.config.night import Night
from tallow.night.edits.documents import Document, Documents, find_skill, portable_path
from tallow.night.tasks.files import task_from_json, task_to_json
from tallow.night.tasks.harvest import Harvest
from tallow.night.tasks.task import Task
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically
from tallow.system.redact import redact

UNREVIEWED = "unreviewed"
"""A night has an input of this name if nobody reviewed its tasks. Only the mock may see them."""


@dataclass(frozen=True)
class Inputs:
    """What a night works from. Each input is saved at first use, so a resume asks the same."""

    root: Path
    run_folder: Path

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def frozen(self, name: str, compute: Callable[[], Any]) -> Any:
        """Return the saved JSON value of this name, computing and saving it if there is none."""
        path = self._path(name)
        if not path.exists():
            write_atomically(path, json.dumps(compute()))
        return json.loads(path.read_bytes())

    def tasks(self, name: str, compute: Callable[[], list[Task]]) -> list[Task]:
        return [*map(task_from_json, self.frozen(name, lambda: [*map(task_to_json, compute())]))]

    def harvest(self, compute: Callable[[], Harvest]) -> Harvest:
        stored = self.frozen("harvest", lambda: msgspec.to_builtins(compute()))
        return msgspec.convert(stored, Harvest)

    def documents(self, compute: Callable[[], Documents]) -> Documents:
        def both() -> list[dict[str, str]]:
            documents = compute()
            return [self._to_json(documents.memory), self._to_json(documents.skill)]

        return Documents(*map(self._from_json, self.frozen("documents", both)))

    def skills(self, names: list[str], settings: Settings) -> dict[str, Document | str]:
        """Return each named skill, or the reason that it cannot be edited."""

        def look_up(name: str) -> dict[str, str] | str:
            try:
                return self._to_json(find_skill(self.root, settings, name))
            except RefusedError as error:
                return str(error)

        known = self.frozen("skills", lambda: {name: look_up(name) for name in names})
        found = {name: known.get(name) or look_up(name) for name in names}
        return {n: v if isinstance(v, str) else self._from_json(v) for n, v in found.items()}

    def _path(self, name: str) -> Path:
        return self.run_folder / "inputs" / f"{name}.json"

    def _to_json(self, document: Document) -> dict[str, str]:
        path = portable_path(self.root, document.path)
        return {
            "kind": document.kind,
            "name": document.name,
            "path": str(path),
            "text": document.text,
        }

    def _from_json(self, stored: dict[str, Any]) -> Document:
        return Document(stored["kind"], stored["name"], self.root / stored["path"], stored["text"])


class Evidence:
    """The log in evidence.jsonl. A resumed night repeats its cycle, so it starts the log afresh."""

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
    """Return JSON data without secrets. Text is cut afterwards, so no half of a secret is left."""
    if isinstance(value, str):
        return redact(value)[:max_chars]
    if isinstance(value, dict):
        return {key: redacted(member, max_chars) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [redacted(item, max_chars) for item in value]
    return value
