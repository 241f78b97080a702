"""The documents that hold what a row or a notification has no room for."""

from collections.abc import Iterator
from dataclasses import dataclass

from tallow.meter.budget_status import budget_status_of_run
from tallow.runs.liveness import find_run, latest_runs, project_runs
from tallow.runs.project import Project
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import Run, State
from tallow.stories.workspace import Workspace
from tallow.system.errors import RefusedError
from tallow.system.git import GitError
from tallow.system.text import file_tail, one_line, safe_name
from tallow.views.advice import editors_words
from tallow.views.buttons import ShowDetails
from tallow.views.editor.alerts import editors_message, waiting_alerts
from tallow.views.editor.overview import waiting_rows
from tallow.views.editor.pauses import reason_now
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.rows import run_name
from tallow.views.editor.session_log import printable
from tallow.views.editor.story_texts import find_text, patch_of, story_name
from tallow.views.numbers import short_budget

_FAILURES = (EventKind.ATTEMPT_FAILED, EventKind.REVIEW_FAILED, EventKind.CHECKS_RED)
_LOG_BYTES = 8_000
_MOST_RUNS = 1_000


@dataclass(frozen=True)
class Details:
    title: str
    text: str

    @property
    def name(self) -> str:
        return f"{safe_name(self.title)}.tallow-log"


def details(store: Store, project: Project, wanted: ShowDetails) -> Details:
    """Return an event, a story's failures, why a run ended, or else the list of all runs."""
    if wanted.event is not None:
        title, parts = "details", _of_event(store, project, wanted.run, wanted.event)
    elif wanted.story:
        title, parts = f"{wanted.story} failure", _of_story(store, project, wanted)
    elif wanted.run:
        title, parts = "run", _of_run(store, project, find_run(store, project, wanted.run))
    else:
        title, parts = "runs", _of_every_run(store, project)
    return Details(title, printable("\n\n".join(filter(None, parts))) + "\n")


def all_that_waits(store: Store, project: Project) -> Details:
    """Return what waits for a person, for an editor that has no Tallow view."""
    rows = waiting_rows(store, project, latest_runs(store, project))
    alerts = waiting_alerts(store, project.id, ProjectFiles(project.root))
    lines = [f"{row.label}: {row.description or row.tooltip}\n" for row in rows]
    lines += [f"{alert.label}: {alert.reason}\n" for alert in alerts]
    return Details("waiting", printable("\n".join(lines)) or "Nothing waits for you.\n")


def _of_event(store: Store, project: Project, name: str | None, event_id: int) -> Iterator[str]:
    run = find_run(store, project, name)
    event = next(iter(journal.of_run(store, run.id, after_id=event_id - 1)), None)
    if event is None or event.id != event_id:
        raise RefusedError(f"Run {run.id} has no event {event_id}.")
    yield from (f"{run_name(run)}: {event.title}", editors_message(event))
    if ref := event.fields.get("ref"):
        home = Workspace.of(project.root, run.options)
        try:
            patch = patch_of(home, f"{ref}^", ref, home.git.changed_paths(f"{ref}^", ref))
        except GitError:
            patch = "git no longer has them."
        yield f"━━ The saved files\n\n{patch}"


def _of_story(store: Store, project: Project, wanted: ShowDetails) -> Iterator[str]:
    text = find_text(store, project, "log", wanted.story, wanted.run)
    key, progress = text.story.key, text.progress
    yield one_line(story_name(key, progress))
    events = journal.of_kinds(store, text.run.id, _FAILURES)
    failures = [event for event in reversed(events) if event.fields["story"] == key]
    is_told_below = any(one_line(progress.reason, 1_000) == e.message for e in failures[:1])
    yield f"{progress.phase.capitalize()}. {'' if is_told_below else progress.reason}".strip()
    yield from map(_failure, failures)


def _of_run(store: Store, project: Project, run: Run) -> Iterator[str]:
    yield f"{run_name(run)}: {run.state}"
    yield reason_now(store, run, ProjectFiles(project.root).settings_for(store, run))
    last = journal.of_kinds(store, run.id, (*_FAILURES, EventKind.RUN_RESUME))[-1:]
    if run.state is State.PAUSED:
        yield from (_failure(event) for event in last if event.kind != EventKind.RUN_RESUME)
    if run.state is State.FAILED and (log := runs.folder(store, run.id) / "worker.log").exists():
        yield f"━━ The end of its log\n\n{file_tail(log, _LOG_BYTES)}"


def _of_every_run(store: Store, project: Project) -> Iterator[str]:
    yield "This project's runs, the newest first"
    for run in project_runs(store, project)[:_MOST_RUNS]:
        spend = short_budget(budget_status_of_run(store, run.id, run.display_weight))
        heading = f"━━ {run_name(run)} · {run.state} · {spend} · {run.id}"
        yield f"{heading}\n{one_line(editors_words(run.reason or ''))}".strip()


def _failure(event: Event) -> str:
    output = str(event.fields.get("output") or "It printed nothing.").strip("\n")
    is_a_review = event.kind == EventKind.REVIEW_FAILED  # Its message is the start of its output.
    return "\n\n".join([f"━━ {event.title}", *[event.message] * (not is_a_review), output])
