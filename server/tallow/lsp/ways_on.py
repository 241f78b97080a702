"""Turn a refusal that has a way on into a notice with the button for it."""

from tallow.meter.readings import CapError, ReachedCap
from tallow.runs.launch import LiveRunError
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.runs.stories import NothingToDoError, UnfinishedRunError
from tallow.store import overview, questions, stories
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.system.errors import RefusedError
from tallow.system.text import one_line
from tallow.views.buttons import Button, OpenBacklog, ShowSession, Stop
from tallow.views.editor.notices import Notice
from tallow.views.editor.pauses import controls
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.quick_fixes import CapStop, go_on_button, raise_again_button
from tallow.views.editor.run_notices import answer_button


def way_on(store: Store, project: Project, error: RefusedError) -> Notice | None:
    match error:
        case LiveRunError():
            return _already_going(store, error.run)
        case CapError():
            return _at_a_cap(store, error.run_id, error.reached)
        case UnfinishedRunError():
            run = error.run
            asked = [each for each in questions.of_run(store, run.id) if not each.answer][:1]
            resume = controls(store, run, ProjectFiles(project.root).settings_for(store, run))
            return Notice(error.cause, "warning", [*map(answer_button, asked), *resume])
        case NothingToDoError():
            buttons = [Button("Open backlog", OpenBacklog())] if error.has_a_backlog else []
            return Notice(str(error), "info", buttons)
    return None


def _already_going(store: Store, run: Run) -> Notice:
    words = f"A {'run' if run.has_stories else run.kind} is already going"
    buttons = [Button("Stop run", Stop(run.id))]
    for progress in overview.recent_progress(store, run.id, 1):
        if not progress.is_settled:
            key = stories.get(store, progress.story_id).key
            words += f", and is working on {one_line(key, 80)}"
            buttons.insert(0, Button("Show session", ShowSession(run.id, key)))
    return Notice(f"{words}.", "info", buttons)


def _at_a_cap(store: Store, run_id: str, reached: ReachedCap) -> Notice:
    cap, budget = reached.cap, reached.budget
    if not run_id:
        words = f"No run was started. {reached}"
        return Notice(words, "warning", [raise_again_button(cap, None, budget)])
    stop = CapStop(observe(store, run_id), cap, budget, str(reached))
    return Notice(f"The run cannot go on yet. {reached}", "warning", [go_on_button(stop)])
