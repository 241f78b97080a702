"""Keep an eye on the backlog and on tallow.toml while an agent has the work tree."""

import time
from pathlib import Path

from tallow.backlog.files import MAX_BACKLOG_BYTES, parse_backlog, read_backlog
from tallow.config.changes import describe_changes
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.stories.job import Job
from tallow.stories.saving import save_work
from tallow.system.errors import InputError
from tallow.system.files import read_text, write_atomically
from tallow.system.text import listing

_BACKLOG_COPY = "backlog.before"
_SETTINGS_COPY = "settings.before"


def copy_control_files(job: Job, folder: Path) -> None:
    backlog = read_text(job.workspace.backlog, max_bytes=MAX_BACKLOG_BYTES)
    write_atomically(folder / _BACKLOG_COPY, backlog)
    write_atomically(folder / _SETTINGS_COPY, _settings_bytes(job))


def check_control_files(job: Job, folder: Path, *, after_a_crash: bool = False) -> None:
    _restore_lost_rows(job, folder / _BACKLOG_COPY, after_a_crash)
    _report_changed_settings(job, folder / _SETTINGS_COPY)


def _restore_lost_rows(job: Job, copy: Path, after_a_crash: bool) -> None:
    path, before = job.workspace.backlog, read_text(copy, max_bytes=MAX_BACKLOG_BYTES)
    try:
        stories_now = read_backlog(path).stories
    except InputError:
        stories_now = ()
    keys_now = {story.key for story in stories_now}
    stories_before = parse_backlog(path, before).stories
    lost = [story.key for story in stories_before if story.key not in keys_now]
    if not lost:
        return
    if after_a_crash and job.story.key in keys_now:
        # The backlog still makes sense, and the user has had time to edit it.
        write_atomically(kept := copy.with_name(f"backlog-{time.time_ns()}.before"), before)
        message = f"{job.story.backlog} no longer has {listing(lost)}. The earlier file is {kept}"
        job.alert("backlog-changed", "backlog left as it is", message, lost=lost)
        return
    ref = save_work(job, "backlog", also=sorted(job.workspace.names_of(path)))
    message = f"{job.story.backlog} lost {listing(lost)}. The version without them is in {ref}"
    write_atomically(path, before)
    job.alert("backlog-restored", "backlog restored", message, lost=lost, ref=ref)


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
        job.alert("settings-changed", f"{SETTINGS_FILE} changed during", message, changes=changes)


def _settings_bytes(job: Job) -> bytes:
    path = job.home.root / SETTINGS_FILE
    return path.read_bytes() if path.is_file() else b""
