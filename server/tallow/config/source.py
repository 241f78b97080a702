"""Parse one settings file into its values, and the line of each."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallow.config.values import MAYBE_THOUSANDS
from tallow.system.errors import InputError, Problem
from tallow.system.files import BOM, read_text

MAX_BYTES = 100_000
MAX_DEPTH = 20

Key = tuple[str | int, ...]
"""The way to a value: names in tables, and indexes in arrays."""

_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\[^\n]|[^"\\\n])*"?'''
    r"""|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?"""
    r"""|\#[^\n]*|[\[\]{}=,.\n]|[^\s\[\]{}=,.#"']+""",
    re.DOTALL,
)
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


@dataclass(frozen=True)
class Source:
    path: Path
    values: dict[str, Any]
    lines: dict[Key, int]


def parse_source(path: Path, text: str) -> Source:
    """Return the file's values and their lines. Raises InputError unless the text is TOML."""
    if (size := len(text.encode(errors="replace"))) > MAX_BYTES:
        message = f"The file has {size:,} bytes; the limit is {MAX_BYTES:,}."
        raise InputError([Problem(path, 1, message)])
    text = text.removeprefix(BOM)
    lines: dict[Key, int] = {(): 1}
    for key, line in keys_with_lines(text):
        # Checked first, since tomllib's memory grows with the square of a key's depth.
        if len(key) > MAX_DEPTH:
            raise InputError([Problem(path, line, f"This nests more than {MAX_DEPTH} deep.")])
        lines.setdefault(key, line)
    try:
        return Source(path, tomllib.loads(text, parse_float=_float), lines)
    except ValueError as error:
        raise InputError([_syntax_problem(path, text, str(error))]) from error


def read_source_text(path: Path) -> str:
    """Return the file's text. A missing file is empty, but a broken link is a mistake."""
    return read_text(path, max_bytes=MAX_BYTES) if os.path.lexists(path) else ""


def _syntax_problem(path: Path, text: str, error: str) -> Problem:
    position = _POSITION.search(error)
    line = int(position[1]) if position and position[1] else text.rstrip().count("\n") + 1
    cause = _POSITION.sub("", error)
    written = text.split("\n")[line - 1].removesuffix("\r")
    if "\r" in written:
        cause = "Lines must end in LF or CRLF, not in CR alone"
    elif "\N{NO-BREAK SPACE}" in written:
        cause += ". The line has a no-break space, which TOML does not take for a space"
    elif cause == "Invalid value":
        cause += '. Text needs "straight quotes", and true and false are in lower case'
    elif cause.startswith("Cannot overwrite a value"):
        cause = "This key is already set above"
    elif cause.startswith("Expected newline") and re.search(r"\d,\d", written):
        cause = "Write a number as 2_000_000 or 0.5, without commas"
    return Problem(path, line, f"This is not valid TOML: {cause[0].lower()}{cause[1:]}.")


def keys_with_lines(text: str) -> Iterator[tuple[Key, int]]:
    """Yield each key and array item with its line, which neither tomllib nor tomlkit reports."""
    table: Key = ()
    key: Key = ()
    # For each open bracket: the key at which its entry starts, and whether it opens an array.
    brackets: list[tuple[Key, bool]] = []
    in_value, header_depth = False, 0
    array_lengths: Counter[Key] = Counter()
    for token, line in _tokens(text):
        if token == "\n":
            if not brackets:
                if header_depth == 2:
                    array_lengths[key] += 1
                    key = (*key, array_lengths[key] - 1)
                    yield key, line
                table = key if header_depth else table
                key, header_depth, in_value = table, 0, False
        elif token in ("]", "}"):
            del brackets[-1:]
        elif token == "," and brackets:
            key, in_value = brackets[-1]
            if in_value:
                key = (*key[:-1], int(key[-1]) + 1)
                brackets[-1] = key, True
        elif in_value:
            yield key, line
            if token == "[":
                key = (*key, 0)
                brackets.append((key, True))
            elif token == "{":
                brackets.append((key, False))
                in_value = False
        elif token == "=":
            in_value = True
        elif token == "[":
            key, header_depth = (), header_depth + 1
        elif token != ".":
            key = (*key, _unquoted(token))
            yield key, line


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for token in _TOKEN.findall(text):
        if not token.startswith("#"):
            yield token, line
        line += token.count("\n")


def _unquoted(name: str) -> str:
    try:
        return next(iter(tomllib.loads(f"{name} = 0")))
    except ValueError:
        return name


def _float(text: str) -> float | str:
    """Parse a float, but leave 500.000 as written, since a count must not take it for 500."""
    return text if MAYBE_THOUSANDS.fullmatch(text) else float(text)
