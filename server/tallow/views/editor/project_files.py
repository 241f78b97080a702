"""A project's settings and backlogs, parsed again only when they change."""

import os
import time
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from tallow.backlog.deferrals import deferred_work_path
from tallow.backlog.files import forget_parses, read_backlog, status_files
from tallow.backlog.formats import DEFERRED_WORK_FILE
from tallow.backlog.locate import find_backlog, statuses_in
from tallow.backlog.model import Backlog, Status
from tallow.backlog.trackers import source_paths
from tallow.config.limits import Limits
from tallow.config.load import SETTINGS_FILE, check_settings, line_in, load_settings
from tallow.config.models import Settings
from tallow.config.stories import ISSUES_COPY
from tallow.meter.day_caps import DayCaps, find_day_caps
from tallow.meter.in_force import settings_in_force
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.system.errors import InputError, Problem, RefusedError
from tallow.system.places import config_dir
from tallow.system.repositories import main_root

Value = TypeVar("Value")
Stamp = tuple[int, int, int] | None

_SEARCH_SECONDS = 5


class _Found(NamedTuple):
    """Where a project's backlog and deferred work are, or why it has no backlog."""

    backlog: Path | None
    why_not: str
    deferred_work: Path


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.settings_path = root / SETTINGS_FILE
        self.buffers: Mapping[Path, str] = {}
        """The texts that an editor has open, by real path. They stand in for the files."""
        self._cache: dict[str, tuple[object, Any]] = {}
        self._paths_read: dict[Path, None] = {}

    def settings(self) -> Settings | None:
        """Return the settings on disk, or None if they are invalid. Runs ignore unsaved edits."""
        return self._settings_and_problems()[0]

    def limits_for(self, store: Store, run: Run) -> Limits:
        return self.settings_for(store, run).limits

    def settings_for(self, store: Store, run: Run) -> Settings:
        """Return the settings that the run obeys, or would obey if it were resumed."""
        on_disk = None if run.state is State.RUNNING else self.settings()
        return on_disk or settings_in_force(store, run.id)

    def backlog_path(self) -> Path | None:
        return self._found().backlog

    def deferred_work_path(self) -> Path:
        return self._found().deferred_work

    def name_of(self, path: Path) -> str:
        """Return the name that the store knows a backlog by."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def backlog(self, path: Path) -> Backlog:
        text, parts = self._buffer(path), source_paths(path)
        names = {part.name for part in parts}
        unsaved = {real: each for real, each in self.buffers.items() if real.name in names}

        def read() -> Backlog:
            try:
                return read_backlog(path, text, unsaved)
            except InputError as error:
                return Backlog(path, (), error.problems)
            finally:
                forget_parses(path)  # Each keystroke makes a text that will not be read again.

        sources = [path, self.deferred_work_path(), *status_files(path), *parts]
        return self._cached(f"backlog {path}", sources, read, (text, unsaved))

    def setting_line(self, name: str, path: Path | None = None) -> int:
        text = self._buffer(path := path or self.settings_path)
        return self._cached(f"line {name} {path}", [path], partial(line_in, path, name, text), text)

    def day_caps(self) -> DayCaps:
        paths = [*self._settings_paths(), main_root(self.root) / self.settings_path.name]
        return self._cached("day caps", paths, partial(find_day_caps, self.root))

    def problems(self) -> list[Problem]:
        return [*self._settings_problems(), *self._story_problems(), *self._task_problems()]

    def stamps(self) -> object:
        """Return a value that stays equal until a file that was read changes on disk."""
        return self._found(), [*map(_stamp, self._paths_read)]

    def are_meant_for_tallow(self) -> bool:
        """Return whether the project has settings or stories, and so should get diagnostics."""
        if self.settings_path.exists() or self._buffer(self.settings_path) is not None:
            return True
        path = self.backlog_path()
        return bool(path and self.backlog(path).stories)

    def _found(self) -> _Found:
        """Find the backlog. A search lists many folders, so it is repeated only now and then."""
        settings = self.settings()

        def search() -> _Found:
            configured = settings.stories.backlog if settings else None
            try:
                path = find_backlog(self.root, configured, self._statuses_in)
            except RefusedError as error:
                return _Found(None, str(error), _deferred_work(self.root, None))
            return _Found(path, "", _deferred_work(self.root, path))

        period = time.monotonic() // _SEARCH_SECONDS
        return self._cached("found", [self.root], search, (settings, period))

    def _statuses_in(self, path: Path) -> set[Status]:
        """Return what a search asks of each backlog, which may be too large to read every time."""

        def read() -> set[Status]:
            statuses = statuses_in(path)
            forget_parses(path)
            return statuses

        sources = [path, *status_files(path), *source_paths(path)]
        return self._cached(f"statuses {path}", sources, read)

    def _settings_problems(self) -> list[Problem]:
        if (text := self._buffer(self.settings_path)) is None:
            return self._settings_and_problems()[1]
        check = partial(check_settings, self.root, text)
        return self._cached("unsaved settings", self._settings_paths(), check, text)

    def _story_problems(self) -> list[Problem]:
        found, settings = self._found(), self.settings()
        problems = [*self.backlog(found.backlog).problems] if found.backlog else []
        # GitHub's issues have no file until somebody asks for them.
        if found.why_not and settings and settings.stories.backlog not in (None, ISSUES_COPY):
            line = self.setting_line("stories.backlog")
            problems.append(Problem(self.settings_path, line, found.why_not))
        if found.deferred_work != found.backlog and self._buffer(found.deferred_work) is not None:
            problems += self.backlog(found.deferred_work).problems
        return problems

    def _task_problems(self) -> list[Problem]:
        """Check tasks.json only where nights are set up, since other tools use that name too."""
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
                return load_settings(self.root), []
            except InputError as error:
                return None, list(error.problems)

        return self._cached("settings", self._settings_paths(), read)

    def _buffer(self, path: Path) -> str | None:
        return self.buffers.get(path.resolve()) if self.buffers else None

    def _cached(
        self, name: str, paths: list[Path], read: Callable[[], Value], other_input: object = None
    ) -> Value:
        """Return what `read` gave last time, unless a path or the other input has changed."""
        self._paths_read |= dict.fromkeys(paths)
        stamps = [_stamp(path) for path in paths], other_input
        if name not in self._cache or self._cache[name][0] != stamps:
            self._cache[name] = stamps, read()
        return cast(Value, self._cache[name][1])


@lru_cache(maxsize=1)
def saved_files(root: Path) -> ProjectFiles:
    """Return the files as they are saved. Requests share them, so none parses a backlog anew."""
    return ProjectFiles(root)


def _deferred_work(root: Path, backlog: Path | None) -> Path:
    try:
        return deferred_work_path(root, backlog)
    except InputError:  # BMAD's own settings have a mistake.
        return root / DEFERRED_WORK_FILE


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
