"""Flag changes to what judges the work: CI, hooks, and the checks' own settings and scripts."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from posixpath import basename, normpath
from typing import Any

from tallow.checkouts.frameworks import framework_of
from tallow.stories.flags.model import Flag, FlagKind, Versions, quoted
from tallow.system.text import listing

_FILES = {
    FlagKind.CI_CHANGED: (
        "CI",
        r"^\.(?:github/(?:workflows|actions)|(?:gitea|forgejo)/workflows|gitlab/ci|circleci"
        r"|buildkite|woodpecker|ci)/|(?:^|/)(?:Jenkinsfile|(?:\.gitlab-ci|\.travis|\.drone"
        r"|\.woodpecker|\.?appveyor|azure-pipelines|bitbucket-pipelines)\.ya?ml)$",
    ),
    FlagKind.HOOKS_CHANGED: (
        "Hooks",
        r"(?:^|/)(?:\.husky/|\.githooks/|\.pre-commit-config\.ya?ml$|\.?lefthook[^/]*$"
        r"|\.lintstagedrc|lint-staged\.config\.|\.?commitlint(?:rc|\.config)"
        r"|\.claude/(?:hooks/|settings\.json$))",
    ),
    FlagKind.CHECKS_CHANGED: (
        "The checks' settings",
        r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.?mypy\.ini"
        r"|\.?ruff\.toml|\.flake8|\.?pylintrc|\.coveragerc|pyrightconfig\.json|\.?codecov\.ya?ml"
        r"|(?:jest|vitest|playwright|cypress|ava|karma|eslint)\.(?:config|conf|workspace)\.[^/]+"
        r"|\.(?:eslintrc|mocharc|nycrc|c8rc|oxlintrc)[^/]*|\.eslintignore|biome\.jsonc?"
        r"|tsconfig[^/]*\.json|\.golangci\.\w+|\.?clippy\.toml|nextest\.toml|checkstyle\.xml"
        r"|\.rspec|\.rubocop\.yml|tallow\.toml)$",
    ),
}
_RUNNERS = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}
_SCRIPT = re.compile(r"(?:^|/)[^/.]+(?:\.(?:sh|bash|py|[cm]?js|ts|rb))?$")
_PYTHON_TOOLS = ("pytest", "coverage", "mypy", "pyright", "ruff", "pylint", "flake8", "tox")
_NODE_TOOLS = ("jest", "mocha", "ava", "c8", "nyc", "eslintConfig", "xo", "lint-staged", "husky")
_CHECK_SCRIPT = re.compile(r"test|lint|check|verify|types|^ci\b")
_COLLECTION = r"collect_ignore|pytest_(?:ignore_collect|collection_modify|runtest_|sessionfinish)"
_BUILD_SWITCH = r"skipTests|test\.skip|[tT]estFailureIgnore|ignoreFailures|<exclude>|excludeTests"


def changed_files(existed: Mapping[str, bool], verify: Sequence[str]) -> Iterator[Flag]:
    """Flag whole files. `existed` says of each changed path whether it was there before."""
    words = {normpath(word) for line in verify for word in re.findall(r"[^\s;&|()'\"]+", line)}
    words |= {name for runner, names in _RUNNERS.items() if runner in words for name in names}
    for path, was_there in existed.items():
        for kind, (subject, pattern) in _FILES.items():
            if re.search(pattern, path):
                yield Flag(kind, path, f"{subject} changed: {quoted(path)}.")
                break
        else:
            if was_there and path in words and _SCRIPT.search(path) and not framework_of(path):
                message = f"A file that the checks run changed: {quoted(path)}."
                yield Flag(FlagKind.CHECKS_CHANGED, path, message)


def holds_settings(path: str) -> bool:
    return basename(path) in _SETTINGS


def changed_settings(files: Sequence[Versions]) -> Iterator[Flag]:
    """Flag the checks' part of a file that holds other things too."""
    for path, *texts in files:
        if read := _SETTINGS.get(basename(path)):
            before, after = (_or_unreadable(read, text) for text in texts)
            if names := [name for name in before | after if before.get(name) != after.get(name)]:
                parts = listing([*map(quoted, names)], 3)
                message = f"The checks' settings changed in {quoted(path)}: {parts}."
                yield Flag(FlagKind.CHECKS_CHANGED, path, message)


def _or_unreadable(read: Callable[[str], dict[str, Any]], text: str) -> dict[str, Any]:
    try:
        return read(text) if text else {}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {"it cannot be parsed": text}


def _pyproject(text: str) -> dict[str, Any]:
    tools = tomllib.loads(text).get("tool", {})
    return {f"tool.{name}": tools[name] for name in _PYTHON_TOOLS if name in tools}


def _setup_cfg(text: str) -> dict[str, Any]:
    sections = (part.partition("]") for part in re.split(r"^\[", text, flags=re.MULTILINE)[1:])
    return {
        name: body.split()
        for name, _, body in sections
        if any(tool in name for tool in _PYTHON_TOOLS)
    }


def _package(text: str) -> dict[str, Any]:
    package = json.loads(text)
    scripts = package.get("scripts", {}).items()
    found = {f"scripts.{name}": line for name, line in scripts if _CHECK_SCRIPT.search(name)}
    return found | {name: package[name] for name in _NODE_TOOLS if name in package}


def _cargo(text: str) -> dict[str, Any]:
    manifest = tomllib.loads(text)
    lints = manifest.get("lints") or manifest.get("workspace", {}).get("lints")
    return {"lints": lints} if lints else {}


def _lines_with(pattern: str) -> Callable[[str], dict[str, Any]]:
    def read(text: str) -> dict[str, Any]:
        found: dict[str, list[str]] = {}
        for line in text.split("\n"):
            if match := re.search(rf"(?:{pattern})\w*", line):
                found.setdefault(match[0], []).append(line.strip())
        return found

    return read


_SETTINGS: dict[str, Callable[[str], dict[str, Any]]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "package.json": _package,
    "Cargo.toml": _cargo,
    "conftest.py": _lines_with(_COLLECTION),
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), _lines_with(_BUILD_SWITCH)),
}
