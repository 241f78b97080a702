"""The editor's commands that start and steer runs. Importing this loads the story engine."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tallow.lsp.cap_commands import raise_budget
from tallow.lsp.context import Abilities, Notification, Result
from tallow.lsp.ways_on import way_on
from tallow.lsp.wire import without_links
from tallow.runs import answers
from tallow.runs.amounts import read_budget
from tallow.runs.delivery.retry import deliver_again
from tallow.runs.live_settings import apply_changes
from tallow.runs.liveness import find_run, live_runs
from tallow.runs.project import Project
from tallow.runs.restore import ConflictError, restore
from tallow.runs.resume import resume
from tallow.runs.stop import stop
from tallow.runs.stories import start_if_there_is_work
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, RunKind, Selection, State
from tallow.system.errors import RefusedError
from tallow.system.text import one_line
from tallow.views.advice import editors_words
from tallow.views.buttons import (
    Action,
    Answer,
    ApplySettings,
    Button,
    ChooseBacklog,
    Dismiss,
    OpenBacklog,
    RaiseBudget,
    Restore,
    Resume,
    RetryPush,
    RunStories,
    ShowDiff,
    ShowReport,
    Stop,
    Sweep,
)
from tallow.views.editor.changed_settings import describe_applied, unapplied
from tallow.views.editor.night_notices import waiting_prompts
from tallow.views.editor.notices import Notice, report_button
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.rows import KIND_NAMES, start_time
from tallow.views.editor.run_notices import answer_button, opening_notices, unanswered
from tallow.views.report import write_nights_page, write_page
from tallow.views.run import run_controls


def carry_out(store: Store, project: Project, action: Action, able: Abilities) -> Sequence[Result]:
    try:
        return _carry_out(store, project, action, able)
    except RefusedError as error:
        # A budget that was given and falls short needs the refusal's own explanation.
        has_a_budget = isinstance(action, Resume) and action != Resume(action.run)
        if has_a_budget or not (notice := way_on(store, project, error)):
            raise
        return [notice]


def _carry_out(store: Store, project: Project, action: Action, able: Abilities) -> Sequence[Result]:
    match action:
        case RunStories(story, epic, max_stories, backlog):
            if backlog and (refusal := _in_another_backlog(project, story, backlog)):
                return [refusal]
            return _start(store, project, RunKind.STORIES, Selection(story, epic, max_stories))
        case Sweep(max_bundles):
            return _start(store, project, RunKind.SWEEP, Selection(max_stories=max_bundles))
        case Resume(run, budget, amount):
            budgets = [read_budget(str(each)) for each in (budget, amount) if each is not None]
            return opening_notices(store, resume(store, project, run, budgets=budgets).id)
        case Stop(run):
            live = [each.id for each in live_runs(store, project)]
            names: Sequence[str | None] = [run] if run or not live else live
            return [_stopped(store, project, stop(store, project, name), live) for name in names]
        case Answer(story, None):
            return [_ask(store, project, story, able)]
        case Answer(story, str(text)):
            return _answer(store, project, story, text)
        case Restore():
            return [_restore(store, project, action)]
        case RaiseBudget():
            return raise_budget(store, project, action)
        case ApplySettings(run, digest):
            return [_apply(store, project, find_run(store, project, run), digest)]
        case RetryPush(run):
            return _retry_push(store, project, find_run(store, project, run))
        case Dismiss(events):
            journal.dismiss(store, project.id, events)
            return []
        case OpenBacklog(run):
            return [_backlog(store, project, run)]
        case ShowReport(run):
            return [_report(store, project, find_run(store, project, run))]
    raise NotImplementedError(action)


def _start(store: Store, project: Project, kind: RunKind, selection: Selection) -> list[Notice]:
    return opening_notices(store, start_if_there_is_work(store, project, kind, selection).id)


def _in_another_backlog(project: Project, key: str | None, backlog: str) -> Notice | None:
    """Refuse a button of a backlog that is no longer in use. Its key may name another story."""
    files = ProjectFiles(project.root)
    if (path := files.backlog_path()) is None or (in_use := files.name_of(path)) == backlog:
        return None
    words = f"That {key or 'story'} is in {backlog}, and the backlog in use is {in_use}."
    return Notice(words, "warning", [Button("Use its backlog", ChooseBacklog(backlog))])


def _stopped(store: Store, project: Project, run: Run, were_live: Sequence[str]) -> Notice:
    """Say what came of a stop. An editor keeps a notification's button after its run has ended."""
    if run.id in were_live and run.state is State.STOPPED:
        return Notice(f"Run {run.id} is stopped, and can be resumed.")
    ended = f"{_called(run)} had ended already, and is {run.state}."
    for other in live_runs(store, project):
        words = f"Nothing was stopped: {ended} Another, {_called(other)}, goes on."
        return Notice(words, "warning", [Button("Stop that one", Stop(other.id))])
    # An editor shows only the first line of a notice that has no button.
    buttons = run_controls(run) or [report_button(run)]
    return Notice(f"There is nothing to stop: {ended}", buttons=buttons)


def _called(run: Run) -> str:
    return f"the {KIND_NAMES[run.kind].lower()} of {start_time(run)}"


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
        return Notice(
            error.cause,
            "error",
            [button, Button("Show saved work", ShowDiff(wanted.run, wanted.story))],
        )
    again = "Sweep" if back.run.kind is RunKind.SWEEP else "Run, above its line,"
    words = " ".join([back.summary, *map(editors_words, back.notes), back.what_next(again)])
    show = Button("Show saved work", ShowDiff(back.run.id, back.key))
    return Notice(words, "warning" if back.notes or back.conflicts else "info", [show])


def _apply(store: Store, project: Project, run: Run, digest: str) -> Notice:
    if run.state is not State.RUNNING:
        words = f"The run is {run.state}. A resume or a new run reads the settings afresh."
        return Notice(words, "info", run_controls(run))
    if changes := apply_changes(store, run, digest):
        return Notice(describe_applied(changes))
    for found in unapplied(store, [run], ProjectFiles(project.root)):
        words = f"Nothing was applied, as that offer is out of date. {found.text}"
        return replace(found.notice, text=words) if digest else found.notice
    return Notice("The live run has the settings as they are saved.")


def _retry_push(store: Store, project: Project, run: Run) -> list[Notice]:
    event = deliver_again(store, project, run)
    if event.kind == EventKind.PULL_REQUEST:
        return [Notice(f"{run.options.branch} is pushed. Its pull request: {event.message}")]
    return []  # Another failure is an alert, which has a notification of its own.


def _backlog(store: Store, project: Project, run: str | None) -> Path:
    name = run and find_run(store, project, run).options.backlog
    if path := project.root / name if name else ProjectFiles(project.root).backlog_path():
        return path
    raise RefusedError("This project has no backlog.")


def _report(store: Store, project: Project, run: Run) -> Result:
    """Return the path of a run's report, or of a night's prompts while it waits for answers."""
    if not run.is_night:
        return write_page(store, project, run)
    if prompts := waiting_prompts(store, run):
        return prompts
    if not (saved := runs.folder(store, run.id) / "report.md").exists():
        raise RefusedError(f"Run {run.id} has no report. A night writes one as it ends.")
    return write_nights_page(saved)
