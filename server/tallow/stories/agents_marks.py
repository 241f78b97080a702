"""What a session did to other rows than its own, which no verification has backed."""

import json
from contextlib import suppress
from pathlib import Path

from tallow.backlog.files import read_backlog, restore_status, status_files
from tallow.backlog.model import Status, Story
from tallow.store import stories
from tallow.store.journal import EventKind
from tallow.store.stories import Phase
from tallow.stories.job import Job
from tallow.stories.saving import save_work
from tallow.system.errors import InputError
from tallow.system.files import write_atomically
from tallow.system.text import listing

_MARKS = "marks.json"
Marks = dict[str, tuple[str, str]]
"""Each row's status, and how it is written."""


def note_marks(job: Job, folder: Path) -> None:
    marks = {
        _name(job, path): {row.key: (row.status, row.written_status) for row in _rows(path)}
        for path in job.workspace.control_files
    }
    write_atomically(folder / _MARKS, json.dumps(marks))


def check_marks(job: Job, folder: Path) -> None:
    before: dict[str, Marks] = json.loads((folder / _MARKS).read_bytes())
    for path in sorted(job.workspace.control_files):
        was, rows = before.get(_name(job, path), {}), _rows(path)
        is_only_a_copy = job.is_isolated and path in job.workspace.backlogs
        if not is_only_a_copy or status_files(path):
            _check_ticks(job, path, was, rows)
        if job.is_isolated and path == job.workspace.deferred_work:
            _save_entries_that_cannot_land(job, [row.key for row in rows if row.key not in was])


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
    """A worktree's deferred work goes with it if git ignores it, or if a sweep is on it."""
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
