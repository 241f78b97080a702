"""Tell which runs are alive. A worker's death changes nothing in the store, but frees its lock.

A worker also leaves a note in its lock files, for when the database cannot be written.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from tallow.runs.project import Project
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import STOP_REASON, Run, RunKind, State
from tallow.system import locks
from tallow.system.errors import RefusedError
from tallow.system.places import full_disk

# Every note has this size, so a later one needs no more room on a disk that has filled.
_NOTE_BYTES = 4_096
_REASON_CHARS = 300


def run_lock(store: Store, run_id: str) -> Path:
    return runs.folder(store, run_id) / "lock"


def project_lock_path(store: Store, project_id: str, kind: RunKind) -> Path:
    return store.directory / "locks" / f"{project_id}-{kind.lane}"


def observe(store: Store, run_id: str) -> Run:
    """Return the run with its true state."""
    run = runs.get(store, run_id)
    if run.state is not State.RUNNING or locks.is_held(run_lock(store, run_id)):
        return run
    # The worker may have ended well, or a resume begun, since the row was read.
    run = runs.get(store, run_id)
    if run.state is not State.RUNNING or locks.is_held(run_lock(store, run_id)):
        return run
    if (note := read_note(run_lock(store, run_id))).state != State.RUNNING:
        return replace(run, state=State(note.state), reason=note.reason)
    if runs.stop_requested(store, run_id):
        return replace(run, state=State.STOPPED, reason=STOP_REASON)
    return replace(
        run, state=State.INTERRUPTED, reason=full_disk(store.directory) or "Its worker died."
    )


def project_runs(store: Store, project: Project) -> list[Run]:
    """Return the project's runs, newest first, with their true states."""
    stored = runs.of_project(store, project.id)
    return [observe(store, run.id) if run.state is State.RUNNING else run for run in stored]


def latest_runs(store: Store, project: Project) -> list[Run]:
    """Return the newest night, trial, and story run or sweep, newest first."""
    latest: dict[RunKind, Run] = {}
    for run in project_runs(store, project):
        latest.setdefault(run.kind.lane, run)
    return [*latest.values()]


def latest_story_run(store: Store, project: Project) -> Run | None:
    return next((run for run in latest_runs(store, project) if run.has_stories), None)


def unfinished_story_run(store: Store, project: Project) -> Run | None:
    """Return the latest story run or sweep, unless it has finished."""
    latest = latest_story_run(store, project)
    return latest if latest and latest.state is not State.FINISHED else None


def live_runs(store: Store, project: Project) -> list[Run]:
    return [run for run in project_runs(store, project) if run.state is State.RUNNING]


def lost_runs(store: Store, project: Project, name: str | None = None) -> list[str]:
    """Return the ids of the project's latest runs that the database no longer has."""
    if not (project_id := project.id):
        return []
    paths = dict.fromkeys(project_lock_path(store, project_id, kind) for kind in RunKind)
    started = filter(None, (read_note(path).run_id for path in paths))
    named = [run_id for run_id in started if run_id.startswith(name or "")]
    return [run_id for run_id in named if not runs.exists(store, run_id)]


def lost_message(store: Store, run_id: str) -> str:
    is_live = locks.is_held(run_lock(store, run_id))
    return (
        f"Run {run_id} {'is ending' if is_live else 'has ended'}. {store.path} was deleted or "
        f"replaced, and has no record of it. Its logs are in {runs.folder(store, run_id)}."
    )


def find_run(store: Store, project: Project, name: str | None = None) -> Run:
    """Return the run whose id starts with `name`. By default a live run, or else the latest."""
    candidates = [run for run in project_runs(store, project) if run.id.startswith(name or "")]
    if not candidates and (lost := lost_runs(store, project, name)):
        raise RefusedError(lost_message(store, lost[0]))
    if not candidates and name:
        raise RefusedError(f"This project has no run {name}. `tallow runs` lists them.")
    if not candidates:
        raise RefusedError("This project has no runs yet. `tallow run` starts one.")
    if name and len(candidates) > 1:
        raise RefusedError(f"{len(candidates)} runs start with {name}. `tallow runs` lists them.")
    return next((run for run in candidates if run.state is State.RUNNING), candidates[0])


@dataclass(frozen=True)
class Note:
    run_id: str = ""
    pid: int | None = None
    state: str = State.RUNNING
    reason: str = ""


def write_note(lock: int, note: Note) -> None:
    members = asdict(note) | {"reason": note.reason[:_REASON_CHARS]}
    with suppress(OSError):
        os.pwrite(lock, json.dumps(members).encode().ljust(_NOTE_BYTES), 0)


def read_note(path: Path) -> Note:
    """Return the note in this lock file, or an empty one."""
    try:
        return Note(**json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return Note()
