"""The editor's commands that start and steer runs. Importing this loads the story engine."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from tallow.budget.units import TOKENS
from tallow.lsp.context import Abilities, Notification, Result
from tallow.lsp.wire import without_links
from tallow.runs import answers
from tallow.runs.amounts import find_cap, read_budget
from tallow.runs.caps import go_on_with_cap, raise_cap
from tallow.runs.day_budget import find_own_cap, raise_day_budget
from tallow.runs.liveness import find_run, live_runs
from tallow.runs.project import Project
from tallow.runs.restore import ConflictError, restore
from tallow.runs.resume import resume
from tallow.runs.stop import stop
from tallow.runs.stories import start_stories, start_sweep
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import Run, Selection, State
from tallow.system.errors import RefusedError
from tallow.system.text import one_line
from tallow.views.buttons import (
    Action,
    Answer,
    Button,
    RaiseBudget,
    Restore,
    Resume,
    RunStories,
    ShowDiff,
    ShowReport,
    Stop,
    Sweep,
)
from tallow.views.editor.night_notices import waiting_prompts
from tallow.views.editor.notices import Notice
from tallow.views.editor.run_notices import answer_button, opening_notices, unanswered
from tallow.views.report import write_page


def carry_out(store: Store, project: Project, action: Action, able: Abilities) -> Sequence[Result]:
    match action:
        case RunStories(story, epic, max_stories):
            started = start_stories(store, project, Selection(story, epic, max_stories))
            return opening_notices(store, started.id)
        case Sweep(max_bundles):
            return opening_notices(store, start_sweep(store, project, max_bundles).id)
        case Resume(run, budget, amount):
            budgets = [read_budget(str(each)) for each in (budget, amount) if each is not None]
            return opening_notices(store, resume(store, project, run, budgets=budgets).id)
        case Stop(run):
            live = [] if run else [each.id for each in live_runs(store, project)]
            names: Sequence[str | None] = live or [run]
            return [_stopped(stop(store, project, name)) for name in names]
        case Answer(story, None):
            return [_ask(store, project, story, able)]
        case Answer(story, str(text)):
            return _answer(store, project, story, text)
        case Restore():
            return [_restore(store, project, action)]
        case RaiseBudget():
            _raise_budget(store, project, action)
            return []
        case ShowReport(run):
            return [_report(store, project, find_run(store, project, run))]
    raise NotImplementedError(action)


def _stopped(run: Run) -> Notice:
    if run.state is State.STOPPED:
        return Notice(f"Run {run.id} is stopped, and can be resumed.")
    return Notice(f"There is nothing to stop: run {run.id} is {run.state}.")


def _ask(store: Store, project: Project, story: str | None, able: Abilities) -> Result:
    """Return an input box for an open question, or else how to answer it in a terminal."""
    asked = [each for each in answers.open_questions(store, project) if story in (None, each.key)]
    if not asked:
        return Notice(f"Nothing is asked{f' about {story}' if story else ''}.")
    question = min(asked, key=lambda each: each.answer is not None)
    key, text = question.key, without_links(one_line(question.text, 1_000))
    if able.cockpit:
        return Notification(
            "tallow/ask", {"story": key, "title": one_line(key, 80), "question": text}
        )
    command = f"tallow answer --story {shlex.quote(key)} 'your answer'"
    return Notice(f"{key} asks: {text} To answer, run: {command}")


def _answer(store: Store, project: Project, story: str | None, text: str) -> list[Notice]:
    run_id = answers.answer(store, project, text, story).run_id
    if answers.is_ready_to_resume(store, run_id):
        return opening_notices(store, resume(store, project, run_id).id)
    kept = "Your answer is kept for the story's next session."
    for question in unanswered(store, run_id):
        message = f"{kept} {question.key} also asks: {one_line(question.text)}"
        return [Notice(message, buttons=[answer_button(question)])]
    return [Notice(kept)]


def _restore(store: Store, project: Project, wanted: Restore) -> Notice:
    try:
        back = restore(
            store, project, wanted.story, wanted.run, with_conflicts=wanted.with_conflicts
        )
    except ConflictError as error:
        button = Button("Restore with conflicts", replace(wanted, with_conflicts=True))
        return Notice(str(error), "error", [button])
    words = " ".join([back.summary, *back.notes, back.next_step])
    show = Button("Show saved work", ShowDiff(back.run.id, back.key))
    return Notice(words, "warning" if back.notes or back.conflicts else "info", [show])


def _raise_budget(store: Store, project: Project, wanted: RaiseBudget) -> None:
    own_cap = find_own_cap(wanted.limit)
    unit = (own_cap or find_cap(wanted.limit)).unit
    if wanted.tokens is not None and (wanted.amount or unit is not TOKENS):
        raise RefusedError(f"Give {wanted.limit} as `amount`, without `tokens`.")
    given = wanted.tokens if wanted.amount is None else wanted.amount
    if own_cap and not (wanted.run or wanted.story):
        raise_day_budget(project.root, own_cap, given, is_users=wanted.user, for_today=wanted.today)
    elif own_cap or wanted.user or wanted.today:
        raise RefusedError("`user` and `today` are for caps under [usage], `run` and `story` not.")
    elif wanted.run is None:
        raise_cap(store, project, wanted.limit, given, wanted.story)
    elif wanted.story is None:
        go_on_with_cap(store, project, wanted.run, wanted.limit, given)
    else:
        raise RefusedError("A cap is raised for a story or for a run, not for both.")


def _report(store: Store, project: Project, run: Run) -> Result:
    """Return the path of a run's report, or of a night's prompts while it waits for answers."""
    if not run.is_night:
        return write_page(store, project, run)
    path = waiting_prompts(store, run) or runs.folder(store, run.id) / "report.md"
    if not path.exists():
        raise RefusedError(f"Run {run.id} has no report. A night writes one as it ends.")
    return path
