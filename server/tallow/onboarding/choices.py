"""Gather the settings that `tallow init` will write, among them those of other tools.

Each is checked as it is added. bmad-loop's policy and SkillOpt-Sleep's config can be imported.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from tallow.backlog.locate import find_backlog
from tallow.config.limits import Limits
from tallow.config.load import check_settings
from tallow.config.night import Night
from tallow.config.source import MAX_BYTES, parse_source, read_source_text
from tallow.system.errors import InputError, Problem, RefusedError, json_problem
from tallow.system.files import BOM, read_text
from tallow.system.text import one_line

_POLICY_FILE = ".bmad-loop/policy.toml"
_RENAMED = {
    "verify.commands": "stories.verify",
    "verify.command_timeout_min": "stories.verify_timeout_min",
    "review.enabled": "stories.review",
    "scm.isolation": "stories.isolation",
    "scm.worktree_seed": "stories.worktree_seed",
}
_PAUSES = {"per-epic": "epic", "none": "never"}
_STAGE_TABLES = {"dev": "agent", "review": "agent.review", "triage": "agent.triage"}
_CLIENTS = {"claude-code": "claude", "opencode-http": "opencode"}
_OLDER_NAMES = {"holdout_fraction": "val_fraction", "multi_skill_report": "multi_skill_fanout"}
_MEANINGS = {"gate_mode": {"none": "off", "false": "off"}}
_BACKENDS = {"azure_openai": "azure"}
_ROLE_TABLES = {"target": "night.model", "optimizer": "night.optimizer"}


@dataclass
class Choices:
    root: Path
    values: dict[str, Any] = field(default_factory=dict)
    """By dotted name. Together, and over the user's own settings, they always load."""

    def add(self, name: str, value: object) -> str | None:
        """Add the setting, or return why Tallow cannot take the value."""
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
        """Carry a setting over, and return whether that worked. `meanings` translates values."""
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
        """Return whether the setting has a value. Both tools write an empty one for none."""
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


def import_policy(root: Path, choices: Choices) -> list[str]:
    """Carry over bmad-loop's policy. Raises InputError if the file is there and is not TOML."""
    path = root / _POLICY_FILE
    if not path.exists():
        return []
    source = parse_source(path, read_source_text(path))
    lines = {".".join(map(str, key)): line for key, line in source.lines.items()}
    policy = Import(Path(_POLICY_FILE), dict(_flattened(source.values)), choices, lines)
    for name in Limits.model_fields:
        policy.carry(f"limits.{name}", f"limits.{name}")
    for theirs, ours in _RENAMED.items():
        policy.carry(theirs, ours)
    policy.carry("gates.mode", "stories.pause_after", _PAUSES)
    for stage, table in _STAGE_TABLES.items():
        _carry_agent(policy, stage, table)
    _carry_backlog(policy, root)
    return policy.notes()


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _carry_agent(policy: Import, stage: str, table: str) -> None:
    """Carry over an agent, less its extra_args, which would replace the sandbox's flags."""
    name, model = _agent_keys(policy, stage)
    if stage != "dev" and (name, model) == _agent_keys(policy, "dev"):
        return
    if policy.has(name) and not policy.carry(name, f"{table}.name", _CLIENTS):
        return
    if not policy.has(name) and (policy.has(model) or stage != "dev"):
        policy.choices.add(f"{table}.name", "claude")
    policy.carry(model, f"{table}.model")


def _agent_keys(policy: Import, stage: str) -> tuple[str, str]:
    """Return the keys that a stage's agent comes from. It inherits a model only with its client."""
    name, model = f"adapter.{stage}.name", f"adapter.{stage}.model"
    same_client = not policy.has(name) or policy.theirs[name] == (
        policy.theirs.get("adapter.name") or "claude"
    )
    return (
        name if policy.has(name) else "adapter.name",
        "adapter.model" if same_client and not policy.has(model) else model,
    )


def _carry_backlog(policy: Import, root: Path) -> None:
    source = str(policy.theirs.get("stories.source")).strip().lower()
    if source == "sprint-status":
        policy.acknowledge("stories.source")
    elif source == "stories" and policy.has("stories.spec_folder"):
        folder = str(policy.theirs["stories.spec_folder"]).removeprefix("{project-root}/")
        try:
            backlog = find_backlog(root, f"{folder}/stories.yaml")
        except RefusedError:
            return
        policy.choices.add("stories.backlog", backlog.relative_to(root).as_posix())
        policy.acknowledge("stories.source")
        policy.acknowledge("stories.spec_folder")


def import_sleep_config(choices: Choices) -> list[str]:
    """Carry over SkillOpt-Sleep's config. Raises InputError if it is not a JSON object."""
    path = Path.home() / ".skillopt-sleep/config.json"
    if not path.exists():
        others = sorted(path.parent.glob("config.y*ml"))
        return [f"{other} was not imported: only config.json is read." for other in others]
    # A null means that the setting is not set, except that a null cap is no limit.
    values = {
        name: 0 if value is None else value
        for name, value in _read(path).items()
        if value is not None or name == "max_tokens_per_night"
    }
    config = Import(path, values, choices)
    config.carry("max_tokens_per_night", "limits.max_tokens_per_night")
    for name in Night.model_fields:
        if name not in ("model", "optimizer"):
            config.carry(name, f"night.{name}", _MEANINGS.get(name))
    for older, name in _OLDER_NAMES.items():
        if not config.has(name):
            config.carry(older, f"night.{name}")
    for role, table in _ROLE_TABLES.items():
        _carry_model(config, role, table)
    return config.notes()


def _read(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(read_text(path, max_bytes=MAX_BYTES).removeprefix(BOM))
    except (ValueError, RecursionError) as error:
        raise InputError([json_problem(path, error)]) from error
    if not isinstance(values, dict):
        raise InputError([Problem(path, 1, "The settings must be a JSON object.")])
    return values


def _carry_model(config: Import, role: str, table: str) -> None:
    """Carry over a backend, and only with it the model's name."""
    backend, model = _model_keys(config, role)
    if role == "optimizer" and (backend, model) == _model_keys(config, "target"):
        return
    if config.carry(backend, f"{table}.backend", _BACKENDS) or not config.has(backend):
        config.carry(model, f"{table}.name")
    if config.choices.values.get(f"{table}.backend") == "azure":
        config.carry("azure_endpoint", f"{table}.base_url")


def _model_keys(config: Import, role: str) -> tuple[str, str]:
    backend, model = f"{role}_backend", f"{role}_model"
    return backend if config.has(backend) else "backend", model if config.has(model) else "model"
