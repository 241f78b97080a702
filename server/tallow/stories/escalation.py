"""Handing a story to a person, and taking it back."""

from typing import NoReturn

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.backlog.specs import unblock
from tallow.meter.halt import Halt
from tallow.store import questions
from tallow.store.questions import Question
from tallow.store.runs import State
from tallow.store.stories import Phase
from tallow.stories.job import Job
from tallow.stories.marking import undo_agents_tick
from tallow.stories.worktrees import unresolved_conflicts


class NeedsPerson(Halt):
    """Halts one story. Where stories are isolated, the others go on first."""

    def __init__(self, reason: str) -> None:
        super().__init__(State.PAUSED, reason)


def escalate(job: Job, reason: str) -> NoReturn:
    """The work stays in the tree, for the person and for the next session."""
    undo_agents_tick(job)
    story = read_backlog(job.home.backlog).find(job.story.key)
    status = story.written_status if story else None
    with job.store.write():
        job.alert("story-escalated", "story escalated", reason, reason=reason)
        questions.ask(job.store, job.run_id, job.story.key, reason)
        job.save(
            phase=Phase.ESCALATED, reason=reason, session_id=None, status_when_escalated=status
        )
    raise NeedsPerson(f"{job.story.key} needs you: {reason}")


def take_up_escalated(job: Job) -> None:
    """A person has resumed the run. Their answer, or their mark in the backlog, says what next."""
    progress, story = job.progress, read_backlog(job.home.backlog).find(job.story.key)
    marked = (
        story.status if story and story.written_status != progress.status_when_escalated else None
    )
    asked = questions.of_run(job.store, job.run_id)
    answered = next((q for q in asked if q.key == job.story.key and q.answer), None)
    conflicts = unresolved_conflicts(job)
    with job.store.write():
        questions.drop(job.store, job.run_id, job.story.key)
        if story is None or marked is Status.SKIPPED:
            job.save(phase=Phase.DEFERRING, reason=f"Set aside after: {progress.reason}")
        elif marked is Status.DONE and not conflicts:
            settled = {"conflicts": (), "verified_tree": None}
            job.save(phase=Phase.COMMITTING, written_status=story.written_status, **settled)
        elif progress.conflicts and not conflicts and not answered:
            job.save(phase=Phase.VERIFYING, reason="")
        else:
            unblock(job.workspace.root, job.workspace.backlog, job.story.key)
            feedback = (
                f"The work stopped for a person, because: {progress.reason}\n"
                "They have since resumed the run. Look again, and go on if you can."
            )
            text = (
                progress.text
                if story.text in progress.text
                else f"{progress.text}\n\nNow: {story.text}"
            )
            text = with_answer(text, answered) if answered else text
            job.save(phase=Phase.DEVELOPING, text=text, feedback=feedback, reason="")


def with_answer(story_text: str, question: Question) -> str:
    """It becomes part of the story, so that every later session sees it, the review included."""
    return f"{story_text}\n\nA person was asked: {question.text}\nTheir answer: {question.answer}"
