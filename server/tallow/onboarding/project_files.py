"""Look into a project's manifests. One that is missing or broken reads as empty."""

import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tallow.system.errors import InputError
from tallow.system.files import read_text
from tallow.system.git import Git

_MAX_MANIFEST_BYTES = 1_000_000


def has_any(root: Path, patterns: Sequence[str]) -> bool:
    return any(any(root.glob(pattern)) for pattern in patterns)


def text_of(path: Path) -> str:
    try:
        return read_text(path, max_bytes=_MAX_MANIFEST_BYTES)
    except InputError:
        return ""


def mentions(path: Path, pattern: str) -> bool:
    return bool(re.search(pattern, text_of(path), re.M))


def table_in(path: Path, *keys: str) -> dict[str, Any]:
    """Return the table under these keys of a JSON or TOML file."""
    try:
        found = (json.loads if path.suffix == ".json" else tomllib.loads)(text_of(path))
    except (ValueError, RecursionError):
        return {}
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def reaches_worktrees(path: Path) -> bool:
    """Return whether the file exists and git does not ignore it, as libraries do their locks."""
    return path.exists() and not Git(path.parent).is_ignored(path.name)
