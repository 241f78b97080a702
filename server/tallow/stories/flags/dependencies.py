"""Flag the packages that a change begins to depend on. A new version of an old one is no flag."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tallow.stories.flags.model import Flag, FlagKind, Versions, quoted
from tallow.system.text import listing, one_line

Reader = Callable[[str], Iterable[str]]

_REQUIREMENT = re.compile(r"\s*+(?:-e +)?(\w[\w+]*+://\S+|[A-Za-z0-9][\w.-]*)")


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def new_dependencies(files: Sequence[Versions]) -> Iterator[Flag]:
    """Flag each manifest's new names, less any that came from another changed manifest."""
    known = {name for file in files for name in _names(file.path, file.before)}
    for file in files:
        if names := sorted(_names(file.path, file.after) - known):
            noun = "dependency" if len(names) == 1 else "dependencies"
            shown = listing([quoted(one_line(name, 80)) for name in names], 6)
            message = f"New {noun} in {quoted(file.path)}: {shown}."
            yield Flag(FlagKind.NEW_DEPENDENCY, file.path, message)


def _names(path: str, text: str) -> set[str]:
    read = _reader(path)
    try:
        return {*read(text)} if read and text else set()
    except (ValueError, TypeError, AttributeError, RecursionError):
        return set()


def _reader(path: str) -> Reader | None:
    return next(
        (read for name, read in _READERS.items() if re.search(f"(?:^|/){name}$", path)), None
    )


def _python_names(requirements: Iterable[object]) -> Iterator[str]:
    for requirement in requirements:
        if isinstance(requirement, str) and (match := _REQUIREMENT.match(requirement)):
            yield match[1] if "://" in match[1] else re.sub(r"[-_.]+", "-", match[1]).lower()


def _pyproject(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    project, tool = document.get("project", {}), document.get("tool", {})
    lists = [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        document.get("build-system", {}).get("requires", []),
        tool.get("uv", {}).get("dev-dependencies", []),
        [name for name in _keys_of_dependency_tables(tool.get("poetry", {})) if name != "python"],
    ]
    return _python_names(requirement for each in lists for requirement in each)


def _keys_of_dependency_tables(table: dict[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            is_a_list = name.endswith("dependencies")
            yield from value if is_a_list else _keys_of_dependency_tables(value)


def _members(*tables: str) -> Reader:
    def read(text: str) -> list[str]:
        document = json.loads(text)
        return [name for table in tables for name in document.get(table, {})]

    return read


def _matches(pattern: str) -> Reader:
    return lambda text: re.findall(pattern, text, re.MULTILINE)


_READERS: dict[str, Reader] = {
    r"pyproject\.toml": _pyproject,
    r"(?:[^/]*requirements[^/]*|requirements/[^/]+)\.(?:txt|in)": lambda text: _python_names(
        text.split("\n")
    ),
    r"package\.json": _members(
        "dependencies", "devDependencies", "peerDependencies", "optionalDependencies"
    ),
    r"composer\.json": _members("require", "require-dev"),
    r"Cargo\.toml": lambda text: _keys_of_dependency_tables(tomllib.loads(text)),
    r"go\.mod": _matches(r"^(?:require)?[ \t]++(\S++) v\S++(?! *// indirect)"),
    r"pom\.xml": _matches(r"<dependency>(?s:.{0,500}?)<artifactId>\s*+([^<\s]+)"),
    r"build\.gradle(?:\.kts)?": _matches(
        r"^[ \t]*+\w{0,30}(?:[iI]mplementation|[aA]pi|Only|[cC]ompile|Processor)"
        r"[ (]++['\"]([^:'\"\n]++:[^:'\"\n]++)"
    ),
    r"libs\.versions\.toml": lambda text: tomllib.loads(text).get("libraries", {}),
    r"Gemfile": _matches(r"^[ \t]*+gem ++['\"]([^'\"\n]+)"),
}
