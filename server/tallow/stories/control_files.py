"""Keep an eye on the backlog, deferred work and tallow.toml while an agent has the work tree."""

import shutil
import time
from pathlib import Path

from tallow.backlog.deferred import MAX_LEDGER_BYTES
from tallow.backlog.files import parse_backlog
from tallow.backlog.model import Status
from tallow.config.changes import describe_changes
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.stories.job import Job
from tallow.stories.saving import save_work
from tallow.system.errors import InputError
from tallow.system.files import read_text, write_atomically
from tallow.system.text import listing

_ROW_COPIES = "before"
_SETTINGS_COPY = "settings.before"


def copy_control_files(job: Job, folder: Path) -> None:
    workspace = job.workspace
    shutil.rmtree(folder / _ROW_COPIES, ignore_errors=True)
    for path in {workspace.backlog, *filter(Path.exists, workspace.paperwork)}:
        write_atomically(folder / _ROW_COPIES / path.relative_to(workspace.root), _read(path))
    write_atomically(folder / _SETTINGS_COPY, _settings_bytes(job))


def check_control_files(job: Job, folder: Path, *, after_a_crash: bool = False) -> None:
    copies = folder / _ROW_COPIES
    for copy in filter(Path.is_file, sorted(copies.rglob("*"))):
        name = copy.relative_to(copies).as_posix()
        _check_rows(job, name, _read(copy), kept_in=folder if after_a_crash else None)
    _report_changed_settings(job, folder / _SETTINGS_COPY)


def _check_rows(job: Job, name: str, before: str, kept_in: Path | None) -> None:
    """With `kept_in`, the user has had time to edit the file, and one that makes sense stands."""
    path = job.workspace.root / name
    try:
        text = _read(path)
    except InputError:
        text = ""
    if text == before:
        return
    was, now = (_statuses(path, each) for each in (before, text))
    if not (lost := [key for key in was if key not in now]):
        if path in job.home.backlogs:
            _report_other_ticks(job, name, was, now)
    elif kept_in and (job.story.key in now or name != job.story.backlog):
        write_atomically(kept := kept_in / f"backlog-{time.time_ns()}.before", before)
        message = f"{name} no longer has {listing(lost)}. The earlier file is {kept}"
        job.alert("backlog-changed", "backlog left as it is", message, lost=lost)
    else:
        ref = save_work(job, "backlog", also=sorted(job.workspace.names_of(path)))
        message = f"{name} lost {listing(lost)}. The version without them is in {ref}"
        write_atomically(path, before)
        job.alert("backlog-restored", "backlog restored", message, lost=lost, ref=ref)


def _report_other_ticks(
    job: Job, name: str, was: dict[str, Status], now: dict[str, Status]
) -> None:
    """They may be the user's, so they stand."""
    own = {job.story.key, *job.progress.closes}
    ticked = [
        key
        for key in was
        if key not in own and now[key] is Status.DONE and was[key] is not Status.DONE
    ]
    if ticked:
        message = (
            f"{name} now has {listing(ticked)} as done, which Tallow has not "
            "verified and will not run. If that mark is the agent's, take it back."
        )
        job.alert("others-marked-done", "other stories were marked during", message, keys=ticked)


def _statuses(path: Path, text: str) -> dict[str, Status]:
    return {story.key: story.status for story in parse_backlog(path, text).stories}


def _read(path: Path) -> str:
    return read_text(path, max_bytes=MAX_LEDGER_BYTES)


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
