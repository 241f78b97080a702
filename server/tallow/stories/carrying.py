"""Tests that are written first cannot pass, so their work is carried on to the tasks that follow.

Each task still has a session of its own. The first whose checks pass commits the work of all.
"""

from dataclasses import replace
from typing import Unpack

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Backlog, Story
from tallow.store import runs, stories
from tallow.store.journal import EventKind
from tallow.store.stories import Changes, Phase, Progress
from tallow.stories.job import Job
from tallow.stories.marking import undo_agents_tick
from tallow.stories.owner import work_base
from tallow.stories.saving import park_work
from tallow.stories.selection import candidates, done_keys, why_waiting

_MAY_FAIL = (
    "These tests are written first, and should fail until later tasks are done. Tallow verifies "
    "them with those tasks, so do not implement what they test, and do not skip them."
)
_CARRIED = (
    "The work of these earlier tasks is in the work tree, and is verified with this one. Their "
    "tests may need later tasks too, so do not weaken or skip them:"
)


def carry_on(job: Job) -> bool:
    """Hand failing work to the next task of its group, and return whether there is one."""
    backlog = read_backlog(job.home.backlog)
    story = backlog.find(job.story.key)
    if not (story and (story.tests_first or job.progress.carries) and _has_a_next(job, backlog)):
        return False
    undo_agents_tick(job)
    parked = park_work(job)
    with job.store.write():
        job.note(EventKind.STORY_CARRIED, "to be verified with later tasks")
        job.save(**parked)
        job.save(phase=Phase.CARRIED)
    return True


def own_work(job: Job) -> set[str]:
    """Return the paths that the story has changed, less those that are as it was handed them."""
    workspace, carries = job.workspace, job.progress.carries
    tree = workspace.snapshot()
    changed = {*workspace.work_between(work_base(job), tree)}
    last = stories.carried_in_run(job.store, job.run_id).get(carries[-1]) if carries else None
    if last and last.saved_ref:
        changed &= {*workspace.work_between(last.saved_ref, tree)}
    return changed


def carried_into(story: Story, backlog: Backlog, carried: dict[str, Progress]) -> list[Story]:
    """Return the carried stories whose work this one would start from."""
    rows = filter(None, map(backlog.find, carried))
    return [row for row in rows if row.verified_with == story.verified_with]


def with_carried_work(
    progress: Progress, story: Story, backlog: Backlog, carried: dict[str, Progress]
) -> Progress:
    """Return a new story's progress, with the earlier tasks' work due to be brought in."""
    text = f"{story.text}\n\n{_MAY_FAIL}" if story.tests_first else story.text
    if not (earlier := carried_into(story, backlog, carried)):
        return replace(progress, text=text)
    text = "\n\n".join([text, _CARRIED, *(row.text for row in earlier)])
    keys = tuple(row.key for row in earlier)
    return replace(progress, text=text, carries=keys, aside_ref=carried[keys[-1]].saved_ref)


def settle_carried(job: Job, **changes: Unpack[Changes]) -> None:
    """Give the stories whose work this one holds the same ending as it has."""
    for key, progress in stories.carried_in_run(job.store, job.run_id).items():
        if key in job.progress.carries:
            other = replace(job, story=stories.get(job.store, progress.story_id), progress=progress)
            other.save(**changes)
            phase = other.progress.phase
            fields = {"commit": other.progress.commit_id, "ref": other.progress.saved_ref}
            other.note(
                EventKind(f"story-{phase}"), f"story {phase}", f"with {job.story.key}", **fields
            )


def _has_a_next(job: Job, backlog: Backlog) -> bool:
    run = runs.get(job.store, job.run_id)
    begun = {stories.get(job.store, p.story_id).key for p in stories.in_run(job.store, run.id)}
    done = done_keys(backlog) | {job.story.key, *job.progress.carries}
    group = (story := backlog.find(job.story.key)) and story.verified_with
    return any(
        row.verified_with == group and row.key not in begun and not why_waiting(row, done)
        for row in candidates(backlog, run.options.selection)
    )
