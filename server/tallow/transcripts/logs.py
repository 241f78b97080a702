"""Where the four agents keep the user's logs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tallow.transcripts import claude, codex, gemini, opencode


class Log(NamedTuple):
    """Paths are text here, since a report looks at thousands and `Path` is slow."""

    agent: str
    path: str
    session_id: str = ""
    """Where the path gives it."""


class Logs:
    """With `roots`, the logs that may be of work in those folders; otherwise all."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._claude = claude.projects_dir(environment).absolute()
        self._codex = codex.sessions_dir(environment).absolute()
        self._gemini = gemini.gemini_dir(environment).absolute() / "tmp"
        self._opencode = opencode.database_path(environment).absolute()
        self._codex_cwds: dict[str, Path] = {}

    def find(self, roots: Sequence[Path] = ()) -> Iterator[Log]:
        for folder in claude.project_folders(self._claude, roots):
            for path in _files(folder):
                name = path[len(folder) + 1 :].partition(os.sep)[0]
                yield Log(claude.SOURCE, path, name.removesuffix(".jsonl"))
        for rollouts in (self._codex, self._codex.with_name("archived_sessions")):
            for path in _files(str(rollouts)):
                if not roots or _is_within(self._codex_cwd(path), roots):
                    yield Log(codex.SOURCE, path)
        for chats in self._gemini_folders(roots):
            for path in _files(chats):
                parent, is_subagent, _ = path[len(chats) + 1 :].partition(os.sep)
                yield Log(gemini.SOURCE, path, parent if is_subagent else "")
        yield Log(opencode.SOURCE, str(self._opencode))

    def new_log_folders(self, roots: Sequence[Path], today: str) -> list[str]:
        """Paths that change when a session starts. `today` is written as 2026/01/31."""
        gemini_projects = [str(Path(chats).parent) for chats in self._gemini_folders(roots)]
        fixed = (self._claude, self._codex / today, self._gemini, self._opencode)
        chosen = (
            *claude.project_folders(self._claude, roots),
            *self._gemini_folders(roots),
            *gemini_projects,
        )
        return [*map(str, fixed), *chosen]

    def _gemini_folders(self, roots: Sequence[Path]) -> list[str]:
        folders = [Path(entry.path, "chats") for entry in _entries(str(self._gemini))]
        if roots:
            folders = [each for each in folders if _is_within(Path(gemini.cwd_of(each)), roots)]
        return [*map(str, folders)]

    def _codex_cwd(self, path: str) -> Path | None:
        if path not in self._codex_cwds:
            try:
                origin = codex.origin_of(Path(path))
            except OSError:
                origin = None
            if origin is None:
                return None
            self._codex_cwds[path] = Path(origin.cwd)
        return self._codex_cwds[path]


def _is_within(cwd: Path | None, roots: Sequence[Path]) -> bool:
    """A log that does not say yet where it is from may be from anywhere."""
    return cwd is None or not cwd.parts or any(map(cwd.is_relative_to, roots))


def _files(folder: str) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path)
        elif entry.name.endswith((".jsonl", ".jsonl.record")):
            yield entry.path


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
