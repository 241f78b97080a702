"""Check what a session did to the other files that a backlog is read from."""

import json
import zlib
from contextlib import suppress
from pathlib import Path

from tallow.backlog.files import read_backlog, read_backlog_text
from tallow.backlog.model import Status, Story
from tallow.backlog.trackers import owned_paths, read_sources, source_paths
from tallow.store.journal import EventKind
from tallow.stories.job import Job
from tallow.stories.saving import save_work
from tallow.system.errors import InputError
from tallow.system.files import write_atomically
from tallow.system.text import listing

_COPY = "story-files.json"
_CHECKSUMS = "story-checksums.json"


def copy_story_files(job: Job, folder: Path) -> None:
    """Keep the files' texts, and the name of the file of each story that is not done."""
    root, backlog = job.workspace.root, job.workspace.backlog
    if checksums := {story.key: _checksum(story) for story in _only_copied(job)}:
        write_atomically(folder / _CHECKSUMS, json.dumps(checksums))
    if not owned_paths(backlog) or job.workspace.database:
        return
    texts = {str(path.relative_to(root)): text for path, text in read_sources(backlog)[0]}
    files = {
        story.key: story.path and str(story.path.relative_to(root))
        for story in _stories(backlog)
        if story.status is not Status.DONE or story.key == job.story.key
    }
    if any(files.values()):  # The backlog's own file then has no rows, so no other check keeps it.
        texts[job.workspace.backlog_name] = read_backlog_text(backlog)
    write_atomically(folder / _COPY, json.dumps({"texts": texts, "files": files}))


def check_story_files(job: Job, folder: Path) -> None:
    _restore_lost_stories(job, folder)
    if (checksums := folder / _CHECKSUMS).exists():
        _save_edits_that_cannot_land(job, json.loads(checksums.read_bytes()))


def _restore_lost_stories(job: Job, folder: Path) -> None:
    """Put the files back if the story itself went, as by `backlog task complete` or a new tag.

    Any other story that went may have been removed by the user.
    """
    if not (copy := folder / _COPY).exists():
        return
    before = json.loads(copy.read_bytes())
    keys = {story.key for story in _stories(job.workspace.backlog)}
    lost = {key: name for key, name in before["files"].items() if key not in keys}
    if job.story.key in lost:
        ref = _put_back(job, before["texts"], {name for name in lost.values() if name})
        message = f"{job.story.backlog} lost {listing([*lost])}. That version is in {ref}"
        tell = job.alert if job.is_isolated else job.notify
        tell(EventKind.BACKLOG_RESTORED, "backlog restored", message, lost=[*lost], ref=ref)
    elif gone := [key for key, name in lost.items() if name in before["texts"]]:
        message = f"{job.story.backlog} no longer has {listing(gone)}. Their texts are in {copy}"
        job.notify(EventKind.BACKLOG_CHANGED, "backlog left as it is", message, lost=gone)


def _put_back(job: Job, texts: dict[str, str], lost: set[str]) -> str:
    """Restore the lost files, and return the ref that has what they replace.

    If no story has a file of its own, it is another that hides them, such as the one with the tag.
    """
    root, backlog, names = job.workspace.root, job.workspace.backlog, {Path(n).name for n in lost}
    places = owned_paths(backlog) if lost else source_paths(backlog)
    files = [path for each in places for path in (each, *each.rglob("*")) if path.is_file()]
    in_the_way = [str(path.relative_to(root)) for path in files if path.name in names or not lost]
    # A finished task that was only moved would otherwise be there twice.
    still_there = {path.name for path in files} - names if lost else set()
    ref = save_work(job, "backlog", also=in_the_way)
    for name in in_the_way:
        if name not in texts:
            (root / name).unlink()
    for name, text in texts.items():
        if name in in_the_way or not ((root / name).exists() or Path(name).name in still_there):
            write_atomically(root / name, text)
    return ref


def _save_edits_that_cannot_land(job: Job, checksums: dict[str, int]) -> None:
    """Save what an agent wrote in a worktree's copy. These tools ask it for notes and new tasks."""
    edited = [story for story in _only_copied(job) if checksums.get(story.key) != _checksum(story)]
    if not edited:
        return
    workspace, keys = job.workspace, sorted(story.key for story in edited)
    names = sorted(workspace.names_of(*(story.path or workspace.backlogs[-1] for story in edited)))
    ref = save_work(job, "notes", also=names)
    message = f"That cannot land from a worktree. See {listing(keys)} in {ref}: {listing(names, 3)}"
    tell = job.note if keys == [job.story.key] else job.alert
    tell(EventKind.NOTES_SAVED, "stories were changed or added during", message, ref=ref, keys=keys)


def _only_copied(job: Job) -> tuple[Story, ...]:
    """Return a tracker's stories as the job's worktree has them, which goes when the job ends."""
    backlog, is_a_copy = job.workspace.backlogs[-1], job.is_isolated and not job.workspace.database
    return _stories(backlog) if is_a_copy and owned_paths(backlog) else ()


def _checksum(story: Story) -> int:
    return zlib.crc32(story.text.encode(errors="replace"))


def _stories(backlog: Path) -> tuple[Story, ...]:
    with suppress(InputError):
        return read_backlog(backlog).stories
    return ()
