"""The commands that give a Python project's worktree a `.venv` of its own, with pytest in it."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from tallow.onboarding.project_files import has_any, mentions, reaches_worktrees, table_in, text_of

PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "requirements*.txt")
TEST_FILES = ("test_*.py", "tests/test_*.py")
_PYTEST = re.compile(r"\bpytest\b")
_TEST_NAMES = ("test", "tests", "testing")
_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt", "tests/requirements.txt")
_OTHER_INSTALLERS = ("Pipfile", "environment.yml", "environment.yaml", "pixi.toml")
_PIP_INSTALL = ".venv/bin/python -m pip install"
# Otherwise Poetry installs the worktree's code into the environment that the user has activated.
_POETRY = (
    "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true "
    "POETRY_VIRTUALENVS_IN_PROJECT=true poetry"
)


def with_uv(root: Path) -> list[str]:
    manifest = root / "pyproject.toml"
    words = ["uv", "sync"]
    if reaches_worktrees(root / "uv.lock"):
        words.append("--frozen")
    if table_in(manifest, "tool", "uv", "workspace"):
        words.append("--all-packages")
    groups, extras = _groups_and_extras(root)
    words += [*_options("--group", groups), *_options("--extra", extras)]
    if not _lacks_pytest(root, "uv.lock"):
        return [shlex.join(words)]
    return [shlex.join(words), "uv pip install --python .venv pytest"]


def with_poetry(root: Path) -> list[str]:
    groups, extras = _groups_and_extras(root)
    words = ["install", *_options("--with", groups), *_options("--extras", extras)]
    install = f"{_POETRY} {shlex.join(words)}"
    if not _lacks_pytest(root, "poetry.lock"):
        return [install]
    return [install, f"{_PIP_INSTALL} pytest"]


def with_pip(root: Path) -> list[str] | None:
    """Return None if the project does not say what it depends on in a way that pip reads."""
    is_package = (root / "setup.py").exists() or mentions(
        root / "pyproject.toml", r"^\[(project|build-system)\]"
    )
    files = _requirements_files(root)
    if not (is_package or files) or any((root / name).exists() for name in _OTHER_INSTALLERS):
        return None
    groups, extras = _groups_and_extras(root)
    groups = [name for name in groups if name in _dependency_groups(root)]
    words = [*_options("-r", files), *_options("--group", groups), "pytest"]
    if is_package:
        words = ["-e", f".[{','.join(extras)}]" if extras else ".", *words]
    return [
        # Before Python 3.13, a venv does not hide itself from git.
        "python3 -m venv .venv && echo '*' > .venv/.gitignore",
        *([f"{_PIP_INSTALL} 'pip>=25.1'"] if groups else []),
        f"{_PIP_INSTALL} {shlex.join(words)}",
    ]


def uses_pytest(root: Path) -> bool:
    settings = (path for pattern in PYTEST_SETTINGS for path in root.glob(pattern))
    return any(mentions(path, "pytest") for path in settings) or has_any(root, TEST_FILES)


def _lacks_pytest(root: Path, lock: str) -> bool:
    return uses_pytest(root) and not mentions(root / lock, r'^name = "pytest"')


def _groups_and_extras(root: Path) -> tuple[list[str], list[str]]:
    """Return the dependency groups and the extras that the tests need."""
    manifest = root / "pyproject.toml"
    groups = _for_tests(_dependency_groups(root) | table_in(manifest, "tool", "poetry", "group"))
    extras = (
        _setuptools_extras(root)
        | table_in(manifest, "tool", "poetry", "extras")
        | table_in(manifest, "project", "optional-dependencies")
    )
    return groups, _for_tests(extras, by_name_only=bool(groups))


def _dependency_groups(root: Path) -> dict[str, object]:
    return table_in(root / "pyproject.toml", "dependency-groups")


def _setuptools_extras(root: Path) -> dict[str, object]:
    """Return the extras of setup.cfg and setup.py, found by pattern since the latter is code."""
    section = text_of(root / "setup.cfg").partition("[options.extras_require]")[2].split("\n[")[0]
    argument = text_of(root / "setup.py").partition("extras_require")[2].partition("}")[0]
    return dict(
        re.findall(r"^([\w-]+) *=(.*(?:\n[ \t].*)*)", section, re.M)
        + re.findall(r"""["']([\w-]+)["']\s*:\s*(\[[^]]*|\w+)""", argument)
    )


def _requirements_files(root: Path) -> list[str]:
    paths = sorted(path for pattern in _REQUIREMENTS for path in root.glob(pattern))
    texts = {path.relative_to(root).as_posix(): text_of(path) for path in paths}
    main = [name for name in ("requirements.txt", "requirements/base.txt") if name in texts]
    return list(dict.fromkeys([*main, *_for_tests(texts)]))


def _for_tests(lists: Mapping[str, object], *, by_name_only: bool = False) -> list[str]:
    """Return the list of dependencies that is named for tests, and if need be one with pytest."""
    named = [name for name in lists if set(re.split(r"[./_-]", name)) & set(_TEST_NAMES)]
    plainest = sorted(named, key=len)[:1]
    if by_name_only or any(_PYTEST.search(str(lists[name])) for name in plainest):
        return plainest
    with_pytest = [name for name in lists if _PYTEST.search(str(lists[name]))]
    return plainest + sorted(with_pytest, key=lambda name: "dev" not in name)[:1]


def _options(flag: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]
