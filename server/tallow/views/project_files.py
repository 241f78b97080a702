"""A project's settings and backlogs, parsed again only when they change on disk."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from tallow.backlog.files import read_backlog
from tallow.backlog.locate import find_backlog
from tallow.backlog.model import Backlog
from tallow.config.load import SETTINGS_FILE, check_settings, load_settings, setting_line
from tallow.config.models import Settings
from tallow.system.errors import InputError, Problem, RefusedError
from tallow.system.places import config_dir

Value = TypeVar("Value")
Stamp = tuple[int, int, int] | None


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.settings_path = root / SETTINGS_FILE
        self._cache: dict[str, tuple[list[Stamp], Any]] = {}

    def settings(self) -> Settings | None:
        """None while they have mistakes."""
        return self._settings_and_problems()[0]

    def backlog(self, path: Path) -> Backlog:
        def read() -> Backlog:
            try:
                return read_backlog(path)
            except InputError as error:
                return Backlog(path, (), error.problems)

        return self._cached(f"backlog {path}", [path], read)

    def problems(self) -> list[Problem]:
        settings, problems = self._settings_and_problems()
        configured = settings.stories.backlog if settings else None
        try:
            return [*problems, *self.backlog(find_backlog(self.root, configured)).problems]
        except RefusedError as error:
            if configured is None:
                return problems
            line = setting_line(self.root, "stories.backlog")
            return [*problems, Problem(self.settings_path, line, str(error))]

    def are_meant_for_tallow(self) -> bool:
        """A TODO.md with no boxes, in a project that never heard of Tallow, is no mistake."""
        if self.settings_path.exists():
            return True
        try:
            return bool(self.backlog(find_backlog(self.root, None)).stories)
        except RefusedError:
            return False

    def _settings_and_problems(self) -> tuple[Settings | None, list[Problem]]:
        def read() -> tuple[Settings | None, list[Problem]]:
            try:
                return load_settings(self.root), check_settings(self.root)
            except InputError as error:
                return None, list(error.problems)

        return self._cached("settings", [self.settings_path, config_dir() / "config.toml"], read)

    def _cached(self, name: str, paths: list[Path], read: Callable[[], Value]) -> Value:
        stamps = [_stamp(path) for path in paths]
        if name not in self._cache or self._cache[name][0] != stamps:
            self._cache[name] = stamps, read()
        return cast(Value, self._cache[name][1])


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
