"""Guess from a project's files alone how to set up a worktree, and how to run the tests."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tallow.onboarding import python_setup
from tallow.onboarding.project_files import has_any, mentions, reaches_worktrees, table_in

Setup = Callable[[Path], list[str] | None]
"""Returns the set-up commands, or None if they are not known."""

_TEST_SCRIPTS = ("test", "test:ci", "test:run", "test:unit")
# `npm init` writes a test script that only fails.
_NEVER_PASSES = re.compile(
    r'^echo "Error|--watch(All)?(?![\w-]|[= ]false)|\bvitest (watch|dev)\b|\bnodemon\b'
    r"|\bng test\b(?!.*(--no-watch|--watch[= ]false))"
)
_WATCHES_OUTSIDE_CI = re.compile(r"\bvitest\b(?! (--)?run\b)|\b(react-scripts|craco) test\b")
# An agent's sandbox cannot write to uv's or Poetry's cache, but can run this.
_PYTEST_IN_WORKTREE = ".venv/bin/python -m pytest -q"


@dataclass(frozen=True)
class Toolchain:
    language: str
    signs: tuple[str, ...]
    """A project uses the toolchain if it has a file that matches one of these."""
    setup: Setup
    test: str
    """The command that runs the tests in the user's own checkout. In Node, it runs any script."""


def _always(*commands: str) -> Setup:
    return lambda _: list(commands)


def _by_file(name: str, with_it: str, without_it: str) -> Setup:
    return lambda root: [with_it if reaches_worktrees(root / name) else without_it]


_CARGO = _by_file("Cargo.lock", "cargo fetch --locked", "cargo fetch")
_PNPM = _by_file("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm install")
_YARN = _by_file(".yarnrc.yml", "yarn install --immutable", "yarn install --frozen-lockfile")
_NPM = _by_file("package-lock.json", "npm ci", "npm install --no-package-lock")
_PYTHON_FILES = (*python_setup.PYTEST_SETTINGS, *python_setup.TEST_FILES, "setup.py")

# Of each language, the first that fits is taken.
_TOOLCHAINS = (
    Toolchain("rust", ("Cargo.toml",), _CARGO, "cargo test"),
    Toolchain("go", ("go.mod",), _always("go mod download"), "go test ./..."),
    Toolchain("java", ("gradlew",), _always(), "./gradlew test"),
    Toolchain("java", ("pom.xml",), _always(), "mvn -q test"),
    Toolchain("elixir", ("mix.exs",), _always("mix deps.get"), "mix test"),
    Toolchain("node", ("pnpm-lock.yaml",), _PNPM, "pnpm"),
    Toolchain("node", ("yarn.lock",), _YARN, "yarn"),
    Toolchain("node", ("bun.lock*",), _always("bun install --frozen-lockfile"), "bun run"),
    Toolchain("node", ("package.json",), _NPM, "npm"),
    Toolchain("python", ("uv.lock",), python_setup.with_uv, "uv run pytest -q"),
    Toolchain("python", ("poetry.lock",), python_setup.with_poetry, "poetry run pytest -q"),
    Toolchain("python", (".venv/bin/pytest",), python_setup.with_pip, ".venv/bin/pytest -q"),
    Toolchain("python", _PYTHON_FILES, python_setup.with_pip, "pytest -q"),
)


def likely_setup_commands(root: Path) -> list[str] | None:
    """Return the commands that prepare a worktree, or None if the project's needs are unknown."""
    setups = [toolchain.setup(root) for toolchain in _toolchains(root)]
    if not setups or None in setups or (root / ".gitmodules").exists():
        return None
    return [command for setup in setups for command in setup or []]


def likely_verify_commands(root: Path, *, after_setup: bool = False) -> list[str]:
    """Return the commands that run the tests, in the user's checkout or a prepared worktree."""
    toolchains = _toolchains(root)
    if mentions(root / "Makefile", r"^test *:(?!=)"):
        has_venv = after_setup and any(each.language == "python" for each in toolchains)
        return [". .venv/bin/activate && make test" if has_venv else "make test"]
    commands = (_test_command(root, toolchain, after_setup) for toolchain in toolchains)
    return [command for command in commands if command]


def likely_trial_command(root: Path, *, after_setup: bool = False) -> str | None:
    """Return the command that runs some test files and writes JUnit XML, if the runner is known."""
    for toolchain in _toolchains(root):
        if toolchain.language == "node" and (command := _node_trial_command(root, toolchain)):
            return command
        if toolchain.language == "python" and (
            pytest := _test_command(root, toolchain, after_setup)
        ):
            # A trial's checkout lacks the user's own .venv, unless a set-up makes one.
            pytest = pytest if after_setup else pytest.removeprefix(".venv/bin/")
            return f"{pytest} {{tests}} --junitxml {{report}}"
    return None


def _node_trial_command(root: Path, toolchain: Toolchain) -> str | None:
    manifest = root / "package.json"
    installed = table_in(manifest, "devDependencies") | table_in(manifest, "dependencies")
    run = "yarn" if toolchain.test == "yarn" else "npx --no-install"
    if "vitest" in installed:
        reporters = "--reporter=default --reporter=junit --outputFile.junit={report}"
        return f"{run} vitest run {{tests}} {reporters}"
    if "jest" in installed:
        reporters = "--reporters=default --reporters=jest-junit --runTestsByPath {tests}"
        return f"JEST_JUNIT_OUTPUT_FILE={{report}} {run} jest --ci {reporters}"
    return None


def _toolchains(root: Path) -> list[Toolchain]:
    by_language: dict[str, Toolchain] = {}
    for toolchain in _TOOLCHAINS:
        if has_any(root, toolchain.signs):
            by_language.setdefault(toolchain.language, toolchain)
    return list(by_language.values())


def _test_command(root: Path, toolchain: Toolchain, after_setup: bool) -> str | None:
    match toolchain.language:
        case "node":
            return _test_script(root, toolchain.test)
        case "python" if not python_setup.uses_pytest(root):
            return None
        case "python" if after_setup:
            return _PYTEST_IN_WORKTREE
        case "rust" if mentions(root / "Cargo.toml", r"^\[workspace\]"):
            return f"{toolchain.test} --workspace"
    return toolchain.test


def _test_script(root: Path, runner: str) -> str | None:
    """Return the command for the first script that runs the tests once, and ends."""
    scripts = table_in(root / "package.json", "scripts")
    for name in _TEST_SCRIPTS:
        if isinstance(script := scripts.get(name), str) and not _NEVER_PASSES.search(script):
            run = "npm run" if runner == "npm" and name != "test" else runner
            return f"{'CI=true ' if _WATCHES_OUTSIDE_CI.search(script) else ''}{run} {name}"
    return None
