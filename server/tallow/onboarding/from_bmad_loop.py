"""Carry over .bmad-loop/policy.toml."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tallow.backlog.locate import find_backlog
from tallow.config.models import Limits
from tallow.config.source import parse_source, read_source_text
from tallow.onboarding.choices import Choices, Import
from tallow.system.errors import RefusedError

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


def import_policy(root: Path, choices: Choices) -> list[str]:
    """Raises InputError if the file is there and is not TOML."""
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
    """extra_args stay behind: they replace the permission flags, which the sandbox rests on."""
    name, model = _agent_keys(policy, stage)
    if stage != "dev" and (name, model) == _agent_keys(policy, "dev"):
        return
    if policy.has(name) and not policy.carry(name, f"{table}.name", _CLIENTS):
        return
    if not policy.has(name) and (policy.has(model) or stage != "dev"):
        policy.choices.add(f"{table}.name", "claude")
    policy.carry(model, f"{table}.model")


def _agent_keys(policy: Import, stage: str) -> tuple[str, str]:
    """A stage inherits the model only while the client is the same."""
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
