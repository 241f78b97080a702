"""The oldest Python and SQLite that Tallow runs on.

Any Python 3 must be able to read this file, which `make` runs before it installs anything.
"""

import sys

OLDEST_PYTHON = (3, 11)
# This release added RETURNING, and ON CONFLICT DO UPDATE without a list of columns.
OLDEST_SQLITE = (3, 35)
JSON_BUILT_IN = (3, 38)


def why_python_is_too_old() -> str:
    """Return a sentence for the user, or "" if this Python will do."""
    if sys.version_info[:2] >= OLDEST_PYTHON:
        return ""
    needed, found = _dotted(*OLDEST_PYTHON), _dotted(*sys.version_info[:3])
    return f"Tallow needs Python {needed} or later, but {sys.executable} is Python {found}."


def why_sqlite_is_too_old() -> str:
    """Return a sentence for the user, or "" if this Python's SQLite will do."""
    needs = f"Tallow needs a Python with SQLite {_dotted(*OLDEST_SQLITE)} or later"
    try:
        import sqlite3
    except ImportError:
        return f"{needs}, but {sys.executable} cannot load any SQLite."
    found = f"{sys.executable} has SQLite {_dotted(*sqlite3.sqlite_version_info)}"
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        return f"{needs}, but {found}."
    if sqlite3.sqlite_version_info < JSON_BUILT_IN:
        try:
            sqlite3.connect(":memory:").execute("SELECT json('0')").connection.close()
        except sqlite3.OperationalError:
            return f"{needs} and its JSON functions, but {found} without them."
    return ""


def _dotted(*numbers: int) -> str:
    return ".".join(map(str, numbers))


if __name__ == "__main__":
    sys.exit(why_python_is_too_old() or why_sqlite_is_too_old() or None)
