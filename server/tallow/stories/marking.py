"""Write a story's ending in the backlog and in deferred work."""

from collections.abc import Sequence

from tallow.backlog.deferrals import append_deferred, entries_about
from tallow.backlog.files import mark_awaiting_operator, mark_done, read_backlog, restore_status
from tallow.backlog.model import Status, Story
from tallow.backlog.specs import SkillResult, skill_result, spec_path
from tallow.backlog.trackers import owned_paths, refresh
from tallow.meter.halt import pause
from tallow.stories.job import Job
from tallow.stories.selection import done_keys, is_still_open, why_waiting
from tallow.stories.workspace import Workspace
from tallow.system.errors import TallowError

AWAITING_OPERATOR = "awaiting-operator"


def left_in_spec(job: Job, since: float) -> SkillResult | None:
    return skill_result(job.workspace.root, job.workspace.backlog, job.story.key, since=since)


def mark_finished(job: Job, tree: Workspace) -> None:
    """Mark the story done, and close its deferred entries. Doing so again changes nothing."""
    key, result = job.story.key, left_in_spec(job, job.progress.started_at)
    behind, in_files = finished_behind(job, tree), tree.backlog != tree.database
    if result and result.status == AWAITING_OPERATOR and in_files:
        mark_awaiting_operator(tree.backlog, key)
    elif not job.is_sweep and in_files:
        for each in (*job.progress.carries, key):
            mark_done(tree.backlog, each)
    for story in [] if tree.database else behind:
        mark_done(tree.backlogs[-1], story.key)
    close_entries(job, tree, behind)


def own_files_are_committed(job: Job) -> bool:
    """Return whether git has the story's own file unchanged, where it is marked in one."""
    home, path = job.home, job.home.backlogs[-1]
    if home.database or not owned_paths(path):
        return True
    rows = finished_behind(job, home) if job.is_sweep else [read_backlog(path).find(job.story.key)]
    names = sorted(home.names_of(*(row.path for row in rows if row and row.path)))
    return not names or (all(map(home.git.is_tracked, names)) and home.git.is_clean(names))


def close_in_database(job: Job, commit_id: str) -> None:
    """Close the story where no commit can hold its mark, and so only once it is committed."""
    if not (path := job.checkout.database):
        return
    keys = (
        [each.key for each in finished_behind(job, job.home)] if job.is_sweep else [job.story.key]
    )
    try:
        refresh(path)
        for key in filter(read_backlog(path).find, keys):
            mark_done(path, key, f"Committed by Tallow as {commit_id[:8]}")
            if is_still_open(path, key):
                raise TallowError("Its tool reported no error, and did not close it.")
    except TallowError as error:
        raise pause(
            f"{job.story.key} is committed, and its issue is still open. {error} "
            "Resume tries again, and spends nothing on it."
        ) from error


def close_entries(job: Job, tree: Workspace, behind: Sequence[Story]) -> None:
    """Close the deferred entries that the story settles, and those of the stories behind it."""
    if not (path := tree.deferred_work).exists():
        return
    key, result = job.story.key, left_in_spec(job, job.progress.started_at)
    closes = [*job.progress.closes, *(result.closes_deferred if result else ())]
    for story in behind:
        closes += [*story.closes_deferred, *entries_about(path, tree.stories_name or "", story.key)]
    for each in (*job.progress.carries, key):
        closes += entries_about(path, job.story.backlog, each)
    note = f"Found resolved by sweep {job.run_id}." if job.is_triage else f"Done with {key}."
    for entry in filter(None, map(read_backlog(path).find, closes)):
        mark_done(path, entry.key, note)


def stories_behind(tree: Workspace, entries: Sequence[str]) -> list[Story]:
    keys, path = tree.keys_behind(entries), tree.backlogs[-1]
    found = read_backlog(path).stories if keys and path.exists() else ()
    return [story for story in found if story.key in keys and story.status is not Status.SKIPPED]


def finished_behind(job: Job, tree: Workspace) -> list[Story]:
    """Return the deferred stories that are done once a sweep's bundle is."""
    if not job.is_sweep or job.is_triage:
        return []
    result, path = left_in_spec(job, job.progress.started_at), tree.backlogs[-1]
    entries = [*job.progress.closes, *(result.closes_deferred if result else ())]
    finished: list[Story] = []
    for story in stories_behind(tree, entries):
        needs_plan = story.spec_checkpoint and not spec_path(tree.root, path, story).exists()
        done = done_keys(read_backlog(path)) | {each.key for each in finished}
        if not (needs_plan or why_waiting(story, done)):
            finished.append(story)
    return finished


def record_deferral(job: Job, tree: Workspace) -> None:
    """Add the story to deferred work. A sweep's bundle is there already, and stays open."""
    if job.is_sweep:
        return
    story = read_backlog(job.home.backlog).find(job.story.key)
    has_row = story and story.path in (None, job.home.backlog)
    append_deferred(
        tree.root / job.home.deferred_work.relative_to(job.home.root),
        title=f"{job.story.key}: {job.progress.title}",
        origin=f"Tallow run {job.run_id}, story {job.story.key}",
        location=f"{job.story.backlog}:{story.line}" if story and has_row else job.story.backlog,
        reason=job.progress.reason,
        saved_ref=job.progress.saved_ref,
    )


def undo_agents_tick(job: Job, *also: Status) -> None:
    backlog = (not job.is_sweep and job.checkout.database) or job.workspace.backlog
    bundled = dict.fromkeys(job.progress.closes if job.is_sweep else (), "open")
    carried = dict.fromkeys(job.progress.carries, job.progress.written_status)
    for key, written_status in (
        bundled | carried | {job.story.key: job.progress.written_status}
    ).items():
        story = read_backlog(backlog).find(key)
        is_begun = story and story.has_marked_parts and Status.IN_PROGRESS in also
        if story and (is_begun or story.status in (Status.DONE, Status.REVIEW, *also)):
            restore_status(backlog, key, written_status)
