"""Store a person's answers to what a run asked."""

from tallow.meter.in_force import settings_in_force
from tallow.runs.liveness import observe, unfinished_story_run
from tallow.runs.project import Project
from tallow.store import journal, questions
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.questions import Question
from tallow.store.runs import State
from tallow.system.errors import RefusedError
from tallow.system.text import listing

MAX_ANSWER_CHARS = 20_000


def open_questions(store: Store, project: Project) -> list[Question]:
    """Return the latest story run's or sweep's questions that no session has taken up yet."""
    run = unfinished_story_run(store, project)
    return questions.of_run(store, run.id) if run else []


def answer(store: Store, project: Project, text: str, key: str | None = None) -> Question:
    """Store the answer. It reaches the story's next session when the run is resumed."""
    if not 0 < len(text.strip()) <= MAX_ANSWER_CHARS:
        raise RefusedError(f"An answer has from 1 to {MAX_ANSWER_CHARS:,} characters.")
    asked = open_questions(store, project)
    if key is None:
        meant = [question for question in asked if question.answer is None] or asked
    else:
        meant = [question for question in asked if question.key == key]
    if not meant:
        raise RefusedError(f"Nothing is asked about {key}." if key else "Nothing is asked.")
    if len(meant) > 1:
        raise RefusedError(f"Say which story you answer: {listing([each.key for each in meant])}.")
    [question] = meant
    with store.write():
        questions.answer(store, question, text.strip())
        title = f"answered: {question.key}"
        journal.append(store, question.run_id, EventKind.ANSWER, title, text, story=question.key)
    return question


def is_ready_to_resume(store: Store, run_id: str) -> bool:
    """Return whether the run is idle, and its questions are all answered or parked."""
    all_answered = all(question.answer for question in questions.of_run(store, run_id))
    are_parked = settings_in_force(store, run_id).stories.on_question == "park"
    return (all_answered or are_parked) and observe(store, run_id).state is not State.RUNNING
