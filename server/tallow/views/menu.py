"""What a click on the status item offers: only what makes sense now."""

from collections.abc import Iterator
from dataclasses import dataclass

from tallow.backlog.model import Status
from tallow.runs.project import Project
from tallow.store import overview, proposals, stories
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.stories.selection import open_entries
from tallow.system.text import one_line
from tallow.views.notices import UNDO, Action
from tallow.views.overview import recent, run_controls
from tallow.views.project_files import ProjectFiles
from tallow.views.rows import Row, action_json, diff_action, log_action, run_name
from tallow.views.story_texts import story_name
from tallow.views.waiting import waiting_rows

_MOST_IN_HAND = 5


@dataclass(frozen=True)
class Choice:
    group: str
    action: Action
    about: str = ""

    def as_json(self) -> dict[str, object]:
        return action_json(self.action) | {"group": self.group, "about": one_line(self.about, 200)}


def menu(store: Store, project: Project) -> list[Choice]:
    latest = [run for each in (False, True) for run in recent(store, project, nights=each)[:1]]
    choices = []
    for row in waiting_rows(store, project, latest):
        first, *others = row.actions
        about = ": ".join(filter(None, [row.label, row.description]))
        choices.append(Choice("Waiting for you", first, about))
        choices += [Choice("Waiting for you", each, _subject(each, row)) for each in others]
    offered = [choice.action for choice in choices]
    held_by_cap = [a.argument.get("run") for a in offered if a.command == "tallow.raiseBudget"]
    for run in latest:
        choices += [
            choice
            for choice in _about(store, run)
            if choice.action not in offered
            and not (choice.action.command == "tallow.resume" and run.id in held_by_cap)
        ]
    if not any(_has_the_work_tree(store, run) for run in latest if not run.is_night):
        choices += _work_to_start(ProjectFiles(project.root))
    if not any(run.is_night and run.state is State.RUNNING for run in latest):
        choices.append(Choice("Start", Action("Run night", "tallow.runNight", {})))
    if project.id and proposals.latest_adoption(store, project.id):
        choices.append(Choice("Adopted edits", UNDO, "the last adoption"))
    return choices


def _subject(action: Action, row: Row) -> str:
    return str(action.argument.get("story") or row.description)


def _has_the_work_tree(store: Store, run: Run) -> bool:
    under_way = any(not each.is_settled for each in overview.recent_progress(store, run.id, 1))
    return under_way or run.state is State.RUNNING


def _about(store: Store, run: Run) -> Iterator[Choice]:
    name = run_name(run)
    for progress in overview.recent_progress(store, run.id, _MOST_IN_HAND):
        if not progress.is_settled:
            key = stories.get(store, progress.story_id).key
            for action in (log_action(run, key), diff_action(run, key)):
                yield Choice(name, action, story_name(key, progress))
    for action in run_controls(run):
        yield Choice(name, action, f"the {run.state} {'night' if run.is_night else 'run'}")


def _work_to_start(files: ProjectFiles) -> Iterator[Choice]:
    path = files.backlog_path()
    backlog = files.backlog(path).stories if path else ()
    if to_do := sum(story.status is Status.TODO for story in backlog):
        yield Choice("Start", Action("Run stories", "tallow.run", {}), f"{to_do:,} to do")
    if left := open_entries(files.backlog(files.deferred_work_path())):
        sweep = Action("Sweep deferred work", "tallow.sweep", {})
        yield Choice("Start", sweep, f"{len(left):,} open")
