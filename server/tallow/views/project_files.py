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

    def setting_line(self, name: str) -> int:
        paths = [self.settings_path]
        return self._cached(f"line {name}", paths, lambda: setting_line(self.root, name))

    def problems(self) -> list[Problem]:
        return [*self._story_problems(), *self._task_problems()]

    def are_meant_for_tallow(self) -> bool:
        """A TODO.md with no boxes, in a project that never heard of Tallow, is no mistake."""
        if self.settings_path.exists():
            return True
        try:
            return bool(self.backlog(find_backlog(self.root, None)).stories)
        except RefusedError:
            return False

    def _story_problems(self) -> list[Problem]:
        settings, problems = self._settings_and_problems()
        configured = settings.stories.backlog if settings else None
        try:
            return [*problems, *self.backlog(find_backlog(self.root, configured)).problems]
        except RefusedError as error:
            if configured is None:
                return problems
            line = self.setting_line("stories.backlog")
            return [*problems, Problem(self.settings_path, line, str(error))]

    def _task_problems(self) -> list[Problem]:
        """Many tools have a tasks.json, so it is checked only where nights are set up."""
        settings = self.settings()
        if settings is None or "night" not in settings.model_fields_set:
            return []
        from tallow.runs.nights import default_tasks_path, read_night_tasks

        if (path := default_tasks_path(self.root, settings)) is None:
            return []

        def read() -> list[Problem]:
            if not path.is_file():
                line = self.setting_line("night.tasks")
                return [Problem(self.settings_path, line, f"There is no tasks file at {path}.")]
            try:
                return read_night_tasks(path, settings).warnings
            except InputError as error:
                return list(error.problems)

        return self._cached(f"tasks {path}", [path, *self._settings_paths()], read)

    def _settings_paths(self) -> list[Path]:
        return [self.settings_path, config_dir() / "config.toml"]

    def _settings_and_problems(self) -> tuple[Settings | None, list[Problem]]:
        def read() -> tuple[Settings | None, list[Problem]]:
            try:
                return load_settings(self.root), check_settings(self.root)
            except InputError as error:
                return None, list(error.problems)

        return self._cached("settings", self._settings_paths(), read)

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
