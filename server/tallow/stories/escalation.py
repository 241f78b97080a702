"""Hand a story to a person, and take it up again when they have answered."""

from typing import NoReturn

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Status
from tallow.backlog.specs import unblock
from tallow.meter.halt import Halt
from tallow.store import questions
from tallow.store.journal import EventKind
from tallow.store.questions import Question
from tallow.store.runs import State
from tallow.store.stories import Changes, Phase
from tallow.stories.issues.withdrawn import is_withdrawn
from tallow.stories.job import Job
from tallow.stories.marking import undo_agents_tick
from tallow.stories.saving import bring_back, park_work, unparked
from tallow.stories.worktrees import unresolved_conflicts
from tallow.system.text import listing, one_line


class NeedsPerson(Halt):
    """A halt of one story. Where stories have worktrees, the others go on first."""

    def __init__(self, reason: str) -> None:
        super().__init__(State.PAUSED, reason)


def needs_person(job: Job) -> NeedsPerson:
    return NeedsPerson(f"{job.story.key} needs you: {job.progress.reason}")


def escalate(job: Job, reason: str, *, is_a_question: bool = True) -> NoReturn:
    """Ask a person. The work is parked, or stays in the tree for them and for the next session."""
    undo_agents_tick(job)
    is_parked = is_a_question and job.settings.stories.on_question == "park"
    parked = park_work(job) if is_parked else Changes()
    story = read_backlog(job.home.backlog).find(job.story.key)
    status = story.written_status if story else None
    with job.store.write():
        if is_parked:
            message = f"{one_line(reason, 600)} (its work is in {parked['saved_ref']})"
            job.notify(EventKind.STORY_ESCALATED, "story parked", message, reason=reason)
        else:
            job.alert(EventKind.STORY_ESCALATED, "story escalated", reason, reason=reason)
        questions.ask(job.store, job.run_id, job.story.key, reason)
        job.save(**parked)
        job.save(
            phase=Phase.ESCALATED, session_id=None, reason=reason, status_when_escalated=status
        )
    raise needs_person(job)


def stays_parked(job: Job) -> bool:
    """Return whether nobody has answered or marked the story. Asking again would cost a session."""
    story = read_backlog(job.home.backlog).find(job.story.key)
    is_untouched = story is not None and story.written_status == job.progress.status_when_escalated
    waits = is_untouched and job.settings.stories.on_question == "park"
    return waits and not (_answered(job) or is_withdrawn(job))


def take_up_escalated(job: Job) -> None:
    """Go on with the story as the person's answer, or their mark in the backlog, says."""
    story, answered = read_backlog(job.home.backlog).find(job.story.key), _answered(job)
    is_marked = story and story.written_status != job.progress.status_when_escalated
    marked = story.status if story and is_marked else None
    parked_in = job.progress.saved_ref
    job.save(**unparked(job))
    bring_back(job)
    progress, conflicts = job.progress, unresolved_conflicts(job)
    with job.store.write():
        questions.drop(job.store, job.run_id, job.story.key)
        if story is None or marked is Status.SKIPPED or is_withdrawn(job):
            job.save(phase=Phase.DEFERRING, reason=f"Set aside after: {progress.reason}")
        elif marked is Status.DONE and not conflicts:
            job.save(phase=Phase.COMMITTING, written_status=story.written_status)
            job.save(conflicts=(), verified_tree=None)
        elif progress.conflicts and not conflicts and not answered:
            job.save(phase=Phase.VERIFYING, reason="")
        else:
            unblock(job.workspace.root, job.workspace.backlog, job.story.key)
            feedback = (
                f"The work stopped for a person, because: {progress.reason}\n"
                "They have since resumed the run. Look again, and go on if you can."
            )
            if conflicts:
                feedback += f"\nResolve the conflict markers in {listing(conflicts)}."
            if parked_in and (unmarked := [p for p in progress.conflicts if p not in conflicts]):
                feedback += (
                    f"\nNewer commits changed {listing(unmarked)} too, and git could not merge "
                    f"that. The earlier work is in {parked_in}."
                )
            text = (
                progress.text
                if story.text in progress.text
                else f"{progress.text}\n\nNow: {story.text}"
            )
            text = with_answer(text, answered) if answered else text
            job.save(phase=Phase.DEVELOPING, text=text, feedback=feedback, reason="")


def with_answer(story_text: str, question: Question) -> str:
    """Return the story's text with the answer added, so that every later session sees it."""
    return f"{story_text}\n\nA person was asked: {question.text}\nTheir answer: {question.answer}"


def _answered(job: Job) -> Question | None:
    asked = questions.of_run(job.store, job.run_id)
    return next((each for each in asked if each.key == job.story.key and each.answer), None)
