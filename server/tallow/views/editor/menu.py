"""The menu that a click on the status bar opens. It offers only what makes sense now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tallow.backlog.choice import explain_choice
from tallow.backlog.locate import backlogs_in
from tallow.backlog.model import Status
from tallow.runs.project import Project
from tallow.store import overview, proposals, stories
from tallow.store.database import Store
from tallow.store.runs import LANES, Run, State
from tallow.stories.branch.reading import reader_for
from tallow.stories.selection import open_entries
from tallow.system.errors import TallowError
from tallow.system.text import listing, one_line
from tallow.views.buttons import (
    Action,
    Button,
    ChooseBacklog,
    RaiseBudget,
    Resume,
    RunNight,
    RunStories,
    ShowDiff,
    ShowSession,
    Sweep,
)
from tallow.views.editor.alert_notices import SHOW_WAITING
from tallow.views.editor.alerts import waiting_alerts
from tallow.views.editor.night_notices import UNDO
from tallow.views.editor.notices import report_button
from tallow.views.editor.overview import diff_button, log_button, waiting_rows
from tallow.views.editor.project_files import ProjectFiles, saved_files
from tallow.views.editor.rows import Row, recent_runs, run_name
from tallow.views.editor.story_texts import story_name
from tallow.views.run import run_controls

_MOST_STORIES = 5


@dataclass(frozen=True)
class Choice:
    """An item of the menu: a button, the heading above it, and a note of what it acts on."""

    group: str
    button: Button
    about: str = ""

    def as_json(self) -> dict[str, object]:
        return self.button.as_json() | {"group": self.group, "about": one_line(self.about, 200)}


def menu(store: Store, project: Project) -> list[Choice]:
    latest = [run for lane in LANES for run in recent_runs(store, project, lane)[:1]]
    choices = []
    for row in waiting_rows(store, project, latest):
        first, *others = row.buttons
        about = ": ".join(filter(None, [row.label, row.description]))
        choices.append(Choice("Waiting for you", first, about))
        choices += [Choice("Waiting for you", each, _subject(each.action, row)) for each in others]
    choices += _alert_choices(store, project)
    offered = [choice.button.action for choice in choices]
    # A run that a cap holds would only stop again, so it gets no plain resume.
    offered += [Resume(each.run) for each in offered if isinstance(each, RaiseBudget)]
    for run in latest:
        choices += [each for each in _run_choices(store, run) if each.button.action not in offered]
    if not any(_occupies_work_tree(store, run) for run in latest if run.has_stories):
        choices += _work_to_start(ProjectFiles(project.root), project)
    if not any(run.is_night and run.state is State.RUNNING for run in latest):
        choices.append(Choice("Start", Button("Run night", RunNight())))
    if project.id and proposals.latest_adoption(store, project.id):
        choices.append(Choice("Adopted edits", UNDO, "the last adoption"))
    return choices


def _alert_choices(store: Store, project: Project) -> list[Choice]:
    alerts = waiting_alerts(store, project.id, saved_files(project.root))
    if alerts[1:]:
        return [Choice("Waiting for you", SHOW_WAITING, listing([a.label for a in alerts], 3))]
    return [Choice("Waiting for you", each, a.label) for a in alerts for each in a.buttons]


def _subject(action: Action, row: Row) -> str:
    story = action.story if isinstance(action, ShowSession | ShowDiff) else None
    return story or row.description


def _occupies_work_tree(store: Store, run: Run) -> bool:
    under_way = any(not each.is_settled for each in overview.recent_progress(store, run.id, 1))
    return under_way or run.state is State.RUNNING


def _run_choices(store: Store, run: Run) -> Iterator[Choice]:
    name = run_name(run)
    for progress in overview.recent_progress(store, run.id, _MOST_STORIES):
        if not progress.is_settled:
            key = stories.get(store, progress.story_id).key
            for button in (log_button(run, key), diff_button(run, key)):
                yield Choice(name, button, story_name(key, progress))
    for button in run_controls(run):
        yield Choice(name, button, f"the {run.state} {'night' if run.is_night else 'run'}")
    if not run.is_night:
        yield Choice(name, report_button(run), f"of the {run.state} run")


def _to_do(files: ProjectFiles, project: Project, path: Path) -> int:
    if (settings := files.settings()) and settings.stories.branch:
        with suppress(TallowError):
            read = reader_for(files.root, project.id, settings)
            return explain_choice(files.root, settings.stories.backlog, read).chosen.to_do
    return sum(story.status is Status.TODO for story in files.backlog(path).stories)


def _work_to_start(files: ProjectFiles, project: Project) -> Iterator[Choice]:
    path = files.backlog_path()
    settings = files.settings()
    if label := settings and settings.stories.github_label:  # Only GitHub knows how many there are.
        yield Choice("Start", Button("Run stories", RunStories()), f"the issues labelled {label}")
    elif path and (to_do := _to_do(files, project, path)):
        yield Choice("Start", Button("Run stories", RunStories()), f"{to_do:,} to do")
    if not label and {*backlogs_in(files.root)} - {path}:
        in_use = f"now {files.name_of(path)}" if path else ""
        yield Choice("Start", Button("Choose backlog…", ChooseBacklog()), in_use)
    if left := open_entries(files.backlog(files.deferred_work_path())):
        sweep = Button("Sweep deferred work", Sweep())
        yield Choice("Start", sweep, f"{len(left):,} open")
