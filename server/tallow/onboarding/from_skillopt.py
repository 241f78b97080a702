"""Carry over SkillOpt-Sleep's config.json."""

import json
from pathlib import Path
from typing import Any

from tallow.config.night import Night
from tallow.config.source import MAX_BYTES
from tallow.onboarding.choices import Choices, Import
from tallow.system.errors import InputError, Problem, json_problem
from tallow.system.files import BOM, read_text

_OLDER_NAMES = {"holdout_fraction": "val_fraction", "multi_skill_report": "multi_skill_fanout"}
_MEANINGS = {"gate_mode": {"none": "off", "false": "off"}}
_BACKENDS = {"azure_openai": "azure"}
_ROLE_TABLES = {"target": "night.model", "optimizer": "night.optimizer"}


def import_sleep_config(choices: Choices) -> list[str]:
    """Raises InputError if the file is there and is not a JSON object."""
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
    """A model's name means nothing without its backend."""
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
