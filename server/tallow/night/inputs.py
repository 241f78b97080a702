"""What a night works from, frozen in its folder so that a resume asks the same questions."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from tallow.config.models import Settings
from tallow.night.edits.documents import (
    Document,
    Documents,
    find_skill,
    portable_path,
)
from tallow.night.tasks.files import task_from_json, task_to_json
from tallow.night.tasks.harvest import Harvest
from tallow.night.tasks.task import Task
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically


@dataclass(frozen=True)
class Inputs:
    """Each input is computed when first asked for, and read back ever after."""

    root: Path
    run_folder: Path

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def frozen(self, name: str, compute: Callable[[], Any]) -> Any:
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
        """Each named skill, or why it cannot be edited."""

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
