"""Read the settings: the defaults, then the user's file, then the project's. Explain mistakes."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tallow.config import export, notify
from tallow.config.agents import Agent
from tallow.config.models import Settings
from tallow.config.schema import format_value, known_fields, table_of
from tallow.config.source import Key, Source, parse_source, read_source_text
from tallow.system.errors import InputError, Problem
from tallow.system.places import config_dir

SETTINGS_FILE = "tallow.toml"
USER_SETTINGS_FILE = "config.toml"
# One agent's arguments mean nothing to another, and one provider's key must not go to another.
_CHOSEN_ALONG_WITH = {
    "name": ("command", "model", "args"),
    "backend": ("name", "base_url", "api_key_env"),
}
_GITHUB_LABEL = ("stories", "github_label")
_MAX_SHOWN_CHARACTERS = 80
_REQUIREMENTS = {
    "bool_type": "must be true or false, without quotes",
    "string_type": "must be text in quotes",
    "tuple_type": 'must be a list, such as ["one", "two"]',
    "model_type": "must be a table",
    "literal_error": "must be {expected}",
    "greater_than_equal": "must be {ge:g} or more",
    "less_than_equal": "must be at most {le:g}",
    "value_error": "{error}",
}


def load_settings(root: Path) -> Settings:
    """Return a project's settings. Raises InputError with every mistake found."""
    return _load(root, None)


def load_user_settings() -> Settings:
    """Return the settings that hold outside any project."""
    return _load(config_dir(), "")


def load_tables(paths: Sequence[Path], tables: Sequence[str]) -> Settings:
    """Return some tables of these files, with defaults for the rest. Raises InputError."""
    sources = [parse_source(path, read_source_text(path)) for path in paths]
    values: dict[str, Any] = {}
    for source in sources:
        values = _merged(values, {k: v for k, v in source.values.items() if k in tables})
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(_locate(error, sources)) from error


def check_settings(root: Path, text: str | None = None) -> list[Problem]:
    """Return every mistake in the settings. `text` stands in for the project's unsaved file."""
    try:
        _load(root, text)
    except InputError as error:
        return list(error.problems)
    return []


def setting_line(root: Path, dotted_name: str, text: str | None = None) -> int:
    """Return the line of the project's file that sets this, or 1 if none does."""
    return line_in(root / SETTINGS_FILE, dotted_name, text)


def line_in(path: Path, dotted_name: str, text: str | None = None) -> int:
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
        # A repository must not choose where a person's spend and headers are sent.
        if source.path.name == SETTINGS_FILE and source.values.pop(export.TABLE, None) is not None:
            message = f"[{export.TABLE}] is not a project's to set. Move it to {layers[0][0]}."
            lines = (line for key, line in source.lines.items() if key[:1] == (export.TABLE,))
            problems.append(Problem(source.path, min(lines, default=1), message))
        if source.path.name != SETTINGS_FILE and (line := source.lines.get(_GITHUB_LABEL)):
            message = f"github_label is for each project to set. Move it to its {SETTINGS_FILE}."
            problems.append(Problem(source.path, line, message))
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
    """Drop these keys, also from each stage's table that names no agent of its own."""
    return {
        key: _without(value, details) if isinstance(value, dict) and "name" not in value else value
        for key, value in values.items()
        if key not in details
    }


def _locate(error: ValidationError, sources: Sequence[Source]) -> list[Problem]:
    problems = []
    for details in error.errors():
        key, message = _explain_error(details)
        # The last file to write a key gave its value. A key that none wrote falls to its table.
        places = (
            (source.path, source.lines[key[:length]])
            for length in range(len(key), -1, -1)
            for source in reversed(sources)
            if key[:length] in source.lines
        )
        problems.append(Problem(*next(places), message))
    return sorted(problems, key=lambda problem: (problem.path, problem.line))


def _explain_error(details: ErrorDetails) -> tuple[Key, str]:
    """Return the key at fault in one of pydantic's errors, and what is wrong, in plain words."""
    key, kind, value = details["loc"], details["type"], details["input"]
    name = ".".join(part for part in key if isinstance(part, str))
    if kind == "extra_forbidden":
        return key, _unknown_key(key, is_table=isinstance(value, dict))

    if kind == "missing":
        return key, f"{name} is missing."
    field = known_fields().get(name)
    if kind == "value_error" and field and table_of(field):
        return key, f"In [{name}], {details['ctx']['error']}."
    if kind == "tuple_type" and field and table_of(field):
        return key, f"Write each as [[{name}]], with double brackets."
    if kind not in _REQUIREMENTS:
        return key, f"{name}: {details['msg']}."
    requirement = _REQUIREMENTS[kind].format_map(details.get("ctx", {})).replace("'", '"')
    subject = f"Each item of {name}" if isinstance(key[-1], int) else name
    if key[0] in (notify.TABLE, export.TABLE):  # Their values hold tokens.
        return key, f"{subject} {requirement}."
    return key, f"{subject} {requirement}, not {_shortened(_shown(value))}."


def _unknown_key(key: Key, *, is_table: bool) -> str:
    *parents, written = (part for part in key if isinstance(part, str))
    table = ".".join(parents)
    name = _shortened(format_value(".".join([*parents, written]))[1:-1])
    opening = f"Unknown table [{name}]." if is_table else f"Unknown setting {name}."

    fields = known_fields()
    places = [dotted.rpartition(".") for dotted in fields]
    siblings = [leaf for parent, _, leaf in places if parent == table]
    homes = {leaf: parent for parent, _, leaf in reversed(places)} | dict.fromkeys(siblings, table)
    wanted = written.lower().replace("-", "_")
    nearest = get_close_matches(wanted, homes, n=1)
    if not nearest:
        where = f"[{table}] takes" if table else "The tables are"
        return f"{opening} {where}: {', '.join(siblings)}."

    leaf, home = nearest[0], homes[nearest[0]]
    dotted = f"{home}.{leaf}" if home else leaf
    if table_of(fields[dotted]):
        return f"{opening} Did you mean the table [{dotted}]?"
    if home == table:
        return f"{opening} Did you mean {leaf}?"
    return f"{opening} Did you mean {leaf}, under [{home}]?"


def _shown(value: object) -> str:
    try:
        return format_value(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "a number this long"


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN_CHARACTERS else text[:_MAX_SHOWN_CHARACTERS] + "..."
