"""The settings that `tallow init` will write, each checked as it is added."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from tallow.config.load import check_settings
from tallow.system.text import one_line


@dataclass
class Choices:
    root: Path
    values: dict[str, Any] = field(default_factory=dict)
    """By dotted name. Together, and over the user's own settings, they always load."""

    def add(self, name: str, value: object) -> str | None:
        """Why Tallow cannot take the value, if it cannot."""
        try:
            lines = (f"{key} = {as_toml(v)}\n" for key, v in (self.values | {name: value}).items())
            text = "".join(lines).encode().decode()
        except (ValueError, TypeError, RecursionError):
            return f"{name} cannot hold such a value."
        if problems := check_settings(self.root, text):
            return problems[0].message
        self.values[name] = value
        return None


def as_toml(value: object) -> str:
    return tomlkit.item(value).as_string()


@dataclass
class Import:
    """Another tool's settings. Whatever is not carried over gets named."""

    path: Path
    theirs: dict[str, Any]
    choices: Choices
    lines: dict[str, int] = field(default_factory=dict)
    _carried: list[str] = field(default_factory=list)
    _refused: dict[str, str] = field(default_factory=dict)

    def carry(self, source: str, target: str, meanings: dict[Any, Any] | None = None) -> bool:
        """Whether the setting was there, and usable. `meanings` translates some of its values."""
        if not self.has(source):
            return False
        value = self.theirs[source]
        value = (meanings or {}).get(str(value).strip().lower(), value)
        if cause := self.choices.add(target, value):
            self._refused[source] = cause
        else:
            self.acknowledge(source)
        return cause is None

    def has(self, source: str) -> bool:
        """Both tools write an empty value for one that is not set."""
        return self.theirs.get(source, "") not in ("", [])

    def acknowledge(self, source: str) -> None:
        if source in self.theirs and source not in self._carried:
            self._carried.append(source)

    def notes(self) -> list[str]:
        handled = {*self._carried, *self._refused}
        idle = [
            one_line(name, 80) for name in self.theirs if name not in handled and self.has(name)
        ]
        notes = [f"Imported from {self.path}: {', '.join(self._carried) or 'nothing'}"]
        for name, cause in self._refused.items():
            line = f":{self.lines[name]}" if name in self.lines else ""
            notes.append(f"{self.path}{line}: {name} was not imported. {cause}")
        return [*notes, f"No effect here: {', '.join(idle)}"] if idle else notes
