"""How a story ends: committed, deferred, or handed to a person."""

from tallow.backlog.deferred import append_deferred
from tallow.backlog.files import mark_done, read_backlog, restore_status
from tallow.backlog.model import Status
from tallow.meter.halt import pause
from tallow.store.stories import Phase
from tallow.stories.job import Job
from tallow.stories.saving import roll_back
from tallow.system.text import one_line


def commit(job: Job) -> None:
    key, title = job.story.key, job.progress.title
    if not (commit_id := _own_commit(job, "Done")):
        mark_done(job.workspace.backlog, key)
        commit_id = _commit(job, "Done", f"{key}: {title}" if title and title != key else key)
    with job.store.write():
        job.note("story-done", "story done", f"committed {commit_id[:8]}", commit=commit_id)
        job.save(phase=Phase.DONE, commit_id=commit_id, reason="")


def defer(job: Job) -> None:
    key, reason = job.story.key, job.progress.reason
    if not _own_commit(job, "Deferred"):
        roll_back(job)
        _undo_agents_tick(job)
        story = read_backlog(job.workspace.backlog).find(key)
        append_deferred(
            job.workspace.deferred_work,
            title=f"{key}: {job.progress.title}",
            origin=f"Tallow run {job.run_id}, story {key}",
            location=f"{job.story.backlog}:{story.line}" if story else job.story.backlog,
            reason=reason,
            saved_ref=job.progress.saved_ref,
        )
        _commit(job, "Deferred", f"Defer {key}")
    ref = job.progress.saved_ref
    with job.store.write():
        message = f"{reason} Its work is in {ref}" if ref else reason
        job.alert("story-deferred", "story deferred", message, reason=reason, ref=ref)
        job.save(phase=Phase.DEFERRED)


def escalate(job: Job, reason: str) -> None:
    """The work stays in the tree, for the person and for the next session."""
    _undo_agents_tick(job)
    with job.store.write():
        job.alert("story-escalated", "story escalated", reason, reason=reason)
        job.save(phase=Phase.ESCALATED, reason=reason, session_id=None)
    raise pause(f"{job.story.key} needs you: {reason}")


def take_up_escalated(job: Job) -> None:
    """A person has resumed the run. What they did to the story's row says what they want."""
    story = read_backlog(job.workspace.backlog).find(job.story.key)
    if story is None or story.status is Status.SKIPPED:
        job.save(phase=Phase.DEFERRING, reason=f"Set aside after: {job.progress.reason}")
    elif story.status is Status.DONE:
        job.save(phase=Phase.COMMITTING, written_status=story.written_status)
    else:
        feedback = (
            f"The last session stopped for a person, saying: {job.progress.reason}\n"
            "They have since resumed the run. Look again, and go on if you can."
        )
        job.save(phase=Phase.DEVELOPING, text=story.text, feedback=feedback, reason="")


def _undo_agents_tick(job: Job) -> None:
    story = read_backlog(job.workspace.backlog).find(job.story.key)
    if story and story.status is Status.DONE:
        restore_status(job.workspace.backlog, story.key, job.progress.written_status)


def _commit(job: Job, ending: str, subject: str) -> str:
    git = job.workspace.git
    tree = git.snapshot()
    if paths := job.workspace.to_commit(tree):
        git.commit(tree, paths, f"{one_line(subject, 72)}\n\n{_trailer(job, ending)}")
    return git.head()


def _own_commit(job: Job, ending: str) -> str | None:
    """The commit of a worker that died before it could record it."""
    return job.workspace.git.find_commit(job.progress.baseline, _trailer(job, ending))


def _trailer(job: Job, ending: str) -> str:
    return f"Tallow-{ending}: {one_line(job.story.key)} (run {job.run_id})"
