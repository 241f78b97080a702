"""Change one setting in a file of settings, keeping its comments and layout."""

import re
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from tallow.config.load import SETTINGS_FILE, USER_SETTINGS_FILE, check_settings
from tallow.config.source import parse_source, read_source_text
from tallow.system.errors import InputError, Problem
from tallow.system.files import BOM, write_atomically
from tallow.system.places import config_dir


def write_setting(root: Path, dotted_name: str, value: object) -> None:
    """Write one setting, or with None remove it. Raises InputError if the result is invalid."""
    path = root / SETTINGS_FILE
    write_atomically(path, with_setting(root, read_source_text(path), dotted_name, value))


def with_setting(root: Path, text: str, dotted_name: str, value: object) -> str:
    """Return the text of a settings file with one setting changed."""
    if (edited := _edited(root / SETTINGS_FILE, text, dotted_name, value)) is None:
        raise InputError(check_settings(root, text))
    known = {problem.message for problem in check_settings(root, text)}
    if added := [each for each in check_settings(root, edited) if each.message not in known]:
        raise InputError(added)
    return edited


def write_users_setting(dotted_name: str, value: object) -> None:
    """Write one setting, whose value the caller has checked, in the user's own file."""
    path = config_dir() / USER_SETTINGS_FILE
    if (edited := _edited(path, read_source_text(path), dotted_name, value)) is None:
        raise InputError([Problem(path, 1, f"{dotted_name.rpartition('.')[0]} must be a table.")])
    write_atomically(path, edited)


def _edited(path: Path, text: str, dotted_name: str, value: object) -> str | None:
    parse_source(path, text)
    document = tomlkit.parse(text.removeprefix(BOM))
    if not _set(document, dotted_name.split("."), value):
        return None
    edited = (BOM if text.startswith(BOM) else "") + document.as_string()
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return re.sub(r"(?<!\r)\n", "\r\n", edited)
    return edited


def _set(table: Any, names: list[str], value: object) -> bool:
    """Set a nested key. Returns False if something other than a table is in the way."""
    name, *inner_names = names
    if value is None and name not in table:
        return True
    if value is None and not inner_names:
        del table[name]
        return True
    if not inner_names:
        is_count = type(value) is int and value >= 10_000
        _put(table, name, tomlkit.value(f"{value:_}") if is_count else value)
        return True
    if name not in table:
        table[name] = tomlkit.inline_table() if isinstance(table, InlineTable) else tomlkit.table()
    return isinstance(table[name], dict) and _set(table[name], inner_names, value)


def _put(table: Any, name: str, value: object) -> None:
    # tomlkit would add a new key below the comments that introduce the next table.
    body = table.value.body if isinstance(table, Table) and name not in table else []
    closing_trivia = []
    while body and body[-1][0] is None:
        closing_trivia.append(body.pop())
    table[name] = value
    body.extend(reversed(closing_trivia))
