"""A file's name says which format it has."""

from pathlib import Path
from typing import Literal

Kind = Literal["board", "checklist", "ledger", "prd", "story_list"]
"""Each is also the name of the module that reads it."""

LEDGER_NAME = "deferred-work.md"
_ENDINGS: dict[Kind, tuple[str, ...]] = {
    "ledger": (f".{LEDGER_NAME}",),
    "story_list": (".stories.yaml", ".stories.yml"),
    "board": (".yaml", ".yml"),
    "prd": (".json",),
    "checklist": (".md", ".markdown", ".txt"),
}


def kind_of(path: Path) -> Kind | None:
    if not path.suffix:
        return "checklist"
    name = f".{path.name.lower()}"
    return next((kind for kind, endings in _ENDINGS.items() if name.endswith(endings)), None)
