"""Reading the settings: the defaults, then the user's file, then the project's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tallow.config.messages import explain_error
from tallow.config.models import Agent, Settings
from tallow.config.source import Source, parse_source, read_source_text
from tallow.system.errors import InputError, Problem
from tallow.system.places import config_dir

SETTINGS_FILE = "tallow.toml"
USER_SETTINGS_FILE = "config.toml"
# One agent's arguments mean nothing to another, and one provider's key must not go to another.
_CHOSEN_ALONG_WITH = {
    "name": ("command", "model", "args"),
    "backend": ("name", "base_url", "api_key_env"),
}


def load_settings(root: Path) -> Settings:
    """The settings in force for a project. Raises InputError with every mistake found."""
    return _load(root, None)


def check_settings(root: Path, text: str | None = None) -> list[Problem]:
    """Every mistake in the settings. `text` stands in for the project's file, as yet unsaved."""
    try:
        _load(root, text)
    except InputError as error:
        return list(error.problems)
    return []


def setting_line(root: Path, dotted_name: str, text: str | None = None) -> int:
    """The line of the project's file that sets this, or 1 if none does."""
    path = root / SETTINGS_FILE
    try:
        source = parse_source(path, read_source_text(path) if text is None else text)
    except InputError:
        return 1
    return source.lines.get(tuple(dotted_name.split(".")), 1)


def _load(root: Path, project_text: str | None) -> Settings:
    sources: list[Source] = []
    problems: list[Problem] = []
    layers = (config_dir() / USER_SETTINGS_FILE, None), (root / SETTINGS_FILE, project_text)
    for path, text in layers:
        try:
            sources.append(parse_source(path, read_source_text(path) if text is None else text))
        except InputError as error:
            problems += error.problems

    values: dict[str, Any] = {}
    for source in sources:
        values = _merged(values, source.values)
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        problems += _locate(error, sources)
    if problems:
        raise InputError(problems)
    return settings


def _merged(earlier: dict[str, Any], later: dict[str, Any], table: str = "") -> dict[str, Any]:
    defaults = {"name": Agent.model_fields["name"].default} if table == "agent" else {}
    for choice, details in _CHOSEN_ALONG_WITH.items():
        made = (values.get(choice) for values in (defaults | earlier, later))
        if len({str(each).strip().lower() for each in made if each is not None}) > 1:
            earlier = _without(earlier, details)
    merged = earlier | later
    for key in earlier.keys() & later.keys():
        if isinstance(earlier[key], dict) and isinstance(later[key], dict):
            merged[key] = _merged(earlier[key], later[key], key)
    return merged


def _without(values: dict[str, Any], details: Sequence[str]) -> dict[str, Any]:
    """A stage's table that names no agent was written for the one above it."""
    return {
        key: _without(value, details) if isinstance(value, dict) and "name" not in value else value
        for key, value in values.items()
        if key not in details
    }


def _locate(error: ValidationError, sources: Sequence[Source]) -> list[Problem]:
    problems = []
    for details in error.errors():
        key, message = explain_error(details)
        # The last file to write a key gave its value. A key that none wrote falls to its table.
        places = (
            (source.path, source.lines[key[:length]])
            for length in range(len(key), -1, -1)
            for source in reversed(sources)
            if key[:length] in source.lines
        )
        problems.append(Problem(*next(places), message))
    return sorted(problems, key=lambda problem: (problem.path, problem.line))
