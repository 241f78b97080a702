"""Guess how a project runs its tests, from its files alone."""

import re
from pathlib import Path

from tallow.system.errors import InputError
from tallow.system.files import read_text

_MAX_MANIFEST_BYTES = 1_000_000
_COMMAND_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn -q test",
    "mix.exs": "mix test",
}
_NODE_RUNNERS = {
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "bun.lock": "bun run test",
}
_PYTHON_RUNNERS = {
    "uv.lock": "uv run pytest -q",
    "poetry.lock": "poetry run pytest -q",
    ".venv/bin/pytest": ".venv/bin/pytest -q",
}
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "requirements.txt")


def likely_verify_commands(root: Path) -> list[str]:
    if _mentions(root / "Makefile", r"^test *:(?!=)"):
        return ["make test"]
    commands = [command for name, command in _COMMAND_BY_FILE.items() if (root / name).exists()]
    # `npm init` writes a test script that only fails.
    if _mentions(root / "package.json", r'"test"\s*:\s*"(?!echo \\"Error)'):
        commands.append(_runner(root, _NODE_RUNNERS, "npm test"))
    if _uses_pytest(root):
        commands.append(_runner(root, _PYTHON_RUNNERS, "pytest -q"))
    return commands


def _uses_pytest(root: Path) -> bool:
    return (
        any(_mentions(root / name, "pytest") for name in _PYTEST_SETTINGS)
        or any(root.glob("test_*.py"))
        or any(root.glob("tests/test_*.py"))
    )


def _runner(root: Path, by_file: dict[str, str], otherwise: str) -> str:
    return next((command for name, command in by_file.items() if (root / name).exists()), otherwise)


def _mentions(path: Path, pattern: str) -> bool:
    try:
        return bool(re.search(pattern, read_text(path, max_bytes=_MAX_MANIFEST_BYTES), re.M))
    except InputError:
        return False
