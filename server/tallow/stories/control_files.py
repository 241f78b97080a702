"""Keep an eye on the backlog, deferred work and tallow.toml while an agent has the work tree."""

import shutil
import time
from pathlib import Path

from tallow.backlog.files import parse_backlog, read_backlog_text
from tallow.config.changes import describe_changes
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.store.journal import EventKind
from tallow.stories.agents_marks import check_marks, note_marks
from tallow.stories.job import Job
from tallow.stories.owner import require_its_branch
from tallow.stories.saving import save_work
from tallow.system.errors import InputError
from tallow.system.files import write_atomically
from tallow.system.text import listing

_ROW_COPIES = "before"
_SETTINGS_COPY = "settings.before"


def copy_control_files(job: Job, folder: Path) -> None:
    workspace = job.workspace
    shutil.rmtree(folder / _ROW_COPIES, ignore_errors=True)
    for path in {workspace.backlog, *filter(Path.exists, workspace.control_files)}:
        copy = folder / _ROW_COPIES / path.relative_to(workspace.root)
        write_atomically(copy, read_backlog_text(path))
    note_marks(job, folder)
    write_atomically(folder / _SETTINGS_COPY, _settings_bytes(job))


def check_control_files(job: Job, folder: Path, *, after_a_crash: bool = False) -> None:
    if not job.is_isolated:
        require_its_branch(job)  # Otherwise these are another branch's files.
    copies = folder / _ROW_COPIES
    for copy in filter(Path.is_file, sorted(copies.rglob("*"))):
        name = copy.relative_to(copies).as_posix()
        _restore_lost_rows(job, name, read_backlog_text(copy), folder, after_a_crash)
    check_marks(job, folder)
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
    return dict.fromkeys(story.key for story in parse_backlog(path, text).stories)


def _report_changed_settings(job: Job, copy: Path) -> None:
    if _settings_bytes(job) == copy.read_bytes():
        return
    try:
        changes = describe_changes(job.settings, load_settings(job.home.root))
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
    path = job.home.root / SETTINGS_FILE
    return path.read_bytes() if path.is_file() else b""
