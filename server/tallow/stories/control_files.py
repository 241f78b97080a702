"""Check what a session did to the control files: the backlog, deferred work and tallow.toml."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path

from tallow.backlog.files import (
    every_story,
    read_backlog,
    read_backlog_text,
    restore_status,
    status_files,
)
from tallow.backlog.model import Status, Story
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.config.notify import without_notify
from tallow.config.schema import describe_changes
from tallow.store import stories
from tallow.store.journal import EventKind
from tallow.store.stories import Phase
from tallow.stories.issues.in_a_run import restore_issues
from tallow.stories.job import Job
from tallow.stories.owner import require_its_branch
from tallow.stories.saving import save_work
from tallow.stories.story_files import check_story_files, copy_story_files
from tallow.system.errors import InputError
from tallow.system.files import write_atomically
from tallow.system.text import listing

_ROW_COPIES = "before"
_SETTINGS_COPY = "settings.before"
_MARKS = "marks.json"
Marks = dict[str, tuple[str, str]]
"""Each row's status, and how it is written."""


def copy_control_files(job: Job, folder: Path) -> None:
    workspace = job.workspace
    if job.is_isolated and not workspace.backlog.exists():  # An untracked one goes for a commit.
        job.home.copy_backlog_to(workspace)
    shutil.rmtree(folder / _ROW_COPIES, ignore_errors=True)
    for path in workspace.marked_files:
        if path == workspace.backlog or path.exists():
            write_atomically(folder / _ROW_COPIES / _name(job, path), read_backlog_text(path))
    copy_story_files(job, folder)
    _note_marks(job, folder)
    write_atomically(folder / _SETTINGS_COPY, _settings_bytes(job))


def check_control_files(job: Job, folder: Path, *, after_a_crash: bool = False) -> None:
    if not job.is_isolated:
        require_its_branch(job)  # Otherwise these are another branch's files.
    copies = folder / _ROW_COPIES
    for copy in filter(Path.is_file, sorted(copies.rglob("*"))):
        name, before = copy.relative_to(copies).as_posix(), read_backlog_text(copy)
        if not restore_issues(job, name, before):
            _restore_lost_rows(job, name, before, folder, after_a_crash)
    check_story_files(job, folder)
    job.checkout.refresh_databases()
    _check_marks(job, folder)
    _report_changed_settings(job, folder / _SETTINGS_COPY)


def _restore_lost_rows(job: Job, name: str, before: str, folder: Path, after_a_crash: bool) -> None:
    """Restore a file that was wrecked. One that only lacks some rows may be the user's edit."""
    path = job.workspace.root / name
    try:
        keys_now = _keys(path, read_backlog_text(path))
    except InputError:
        keys_now = {}
    if not (lost := [key for key in _keys(path, before) if key not in keys_now]):
        return
    if name == job.story.backlog and not job.is_triage:
        makes_sense = job.story.key in keys_now
    else:
        makes_sense = after_a_crash or len(lost) < len(_keys(path, before))
    if makes_sense and (after_a_crash or not job.is_isolated):
        write_atomically(kept := folder / f"backlog-{time.time_ns()}.before", before)
        message = f"{name} no longer has {listing(lost)}. The earlier file is {kept}"
        job.notify(EventKind.BACKLOG_CHANGED, "backlog left as it is", message, lost=lost)
        return
    ref = save_work(job, "backlog", also=sorted(job.workspace.names_of(path)))
    message = f"{name} lost {listing(lost)}. The version without them is in {ref}"
    write_atomically(path, before)
    tell = job.alert if job.is_isolated else job.notify
    tell(EventKind.BACKLOG_RESTORED, "backlog restored", message, lost=lost, ref=ref)


def _keys(path: Path, text: str) -> dict[str, None]:
    return dict.fromkeys(story.key for story in every_story(path, text))


def _report_changed_settings(job: Job, copy: Path) -> None:
    if _settings_bytes(job) == copy.read_bytes():
        return
    try:
        changes = describe_changes(job.settings, load_settings(job.checkout.root))
    except InputError as error:
        changes = [str(error)]
    if changes:
        message = (
            f"{'; '.join(changes)}. The run keeps its own settings until you resume it. "
            f"The earlier file is in {copy}"
        )
        job.alert(
            EventKind.SETTINGS_CHANGED, f"{SETTINGS_FILE} changed during", message, changes=changes
        )


def _settings_bytes(job: Job) -> bytes:
    path = job.checkout.root / SETTINGS_FILE
    return without_notify(path.read_bytes()) if path.is_file() else b""


def _note_marks(job: Job, folder: Path) -> None:
    marks = {
        _name(job, path): {row.key: (row.status, row.written_status) for row in _rows(path)}
        for path in job.workspace.control_files
    }
    write_atomically(folder / _MARKS, json.dumps(marks))


def _check_marks(job: Job, folder: Path) -> None:
    before: dict[str, Marks] = json.loads((folder / _MARKS).read_bytes())
    for path in sorted(job.workspace.control_files):
        was, rows = before.get(_name(job, path), {}), _rows(path)
        is_only_a_copy = job.is_isolated and path in job.workspace.backlogs
        if path == job.workspace.database:
            _check_database(job, path, was, rows)
        elif not is_only_a_copy or status_files(path):
            _check_ticks(job, path, was, rows)
        if job.is_isolated and path == job.workspace.deferred_work:
            _save_entries_that_cannot_land(job, [row.key for row in rows if row.key not in was])


def _check_database(job: Job, path: Path, was: Marks, rows: tuple[Story, ...]) -> None:
    """Reopen the story if its agent has closed it. A rollback would leave that mark standing."""
    own = next((row for row in rows if row.key == job.story.key), None)
    is_users_mark = own and own.written_status == job.progress.written_status
    if own and own.status is Status.DONE and not (job.is_sweep or is_users_mark):
        restore_status(path, own.key, job.progress.written_status)
        message = "It was closed during the session. Tallow closes it once it is committed."
        job.note(EventKind.MARK_TAKEN_BACK, "story reopened", message, keys=[own.key])
    # The stories that run beside this one are closed in the same database.
    begun = (e for e in stories.in_run(job.store, job.run_id) if e.phase is not Phase.DEFERRED)
    beside = {stories.get(job.store, each.story_id).key for each in begun} - _waiting_keys(job)
    _check_ticks(job, path, was, tuple(row for row in rows if row.key not in beside))


def _check_ticks(job: Job, path: Path, was: Marks, rows: tuple[Story, ...]) -> None:
    """Take back ticks that are Tallow's to make. Any other may be the user's, and stands."""
    own, behind = {job.story.key, *job.progress.closes}, job.home.keys_behind(job.progress.closes)
    waiting = _waiting_keys(job) if _name(job, path) == job.story.backlog else set()
    ticked, taken_back = [], []
    for row in rows:
        status, written_status = was.get(row.key, (row.status, ""))
        if row.status == status or row.key in own:
            continue
        if row.key in behind and _name(job, path) == job.home.stories_name:
            restore_status(path, row.key, written_status)
        elif row.key in waiting and row.status is not Status.SKIPPED:
            restore_status(path, row.key, written_status)
            taken_back.append(row.key)
        elif row.status is Status.DONE:
            ticked.append(row.key)
    if taken_back:
        message = (
            f"The work of {listing(taken_back)} is unfinished and set aside. If that mark was "
            "yours, make it again when the run has paused."
        )
        job.alert(
            EventKind.MARK_TAKEN_BACK, "a mark was taken back after", message, keys=taken_back
        )
    if ticked:
        message = (
            f"{_name(job, path)} now has {listing(ticked)} as done, which Tallow has not "
            "verified and will not run. If that mark is the agent's, take it back."
        )
        job.alert(
            EventKind.OTHERS_MARKED_DONE, "other stories were marked during", message, keys=ticked
        )


def _waiting_keys(job: Job) -> set[str]:
    """Return the parked and carried stories. An agent's tick would commit their half-done work."""
    unsettled = stories.in_run(job.store, job.run_id, only_unsettled=True)
    waiting = (each for each in unsettled if each.is_parked or each.phase is Phase.CARRIED)
    return {stories.get(job.store, each.story_id).key for each in waiting} - {*job.progress.carries}


def _save_entries_that_cannot_land(job: Job, added: list[str]) -> None:
    """Save new entries of deferred work that would otherwise be removed with the worktree."""
    name = _name(job, job.workspace.deferred_work)
    if added and (job.is_sweep or job.workspace.git.is_ignored(name)):
        ref = save_work(job, "notes", also=[name])
        message = f"{listing(added)} cannot land from its worktree. See git show {ref}:{name}"
        job.alert(EventKind.NOTES_SAVED, "deferred work was added during", message, ref=ref)


def _rows(path: Path) -> tuple[Story, ...]:
    with suppress(InputError):
        return read_backlog(path).stories
    return ()


def _name(job: Job, path: Path) -> str:
    return path.relative_to(job.workspace.root).as_posix()
