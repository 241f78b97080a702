"""All that an editor shows of a project: a function of the store and the files."""

from collections.abc import Iterator
from dataclasses import dataclass

from tallow.backlog.model import Status
from tallow.config.models import Limits
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import story_warning
from tallow.meter.standing import SESSION_EXCEEDED, STORY_EXCEEDED, session_standing, story_standing
from tallow.runs.liveness import project_runs
from tallow.runs.project import Project
from tallow.store import latches, sessions, stories
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.store.stories import Phase, StoredStory
from tallow.system.errors import Problem
from tallow.views.project_files import ProjectFiles
from tallow.views.run import view_run
from tallow.views.status_bar import StatusBar, status_bar


@dataclass(frozen=True)
class Finding:
    """A diagnostic."""

    problem: Problem
    code: str


@dataclass(frozen=True)
class EditorView:
    status: StatusBar
    findings: list[Finding]


def view_project(store: Store, project: Project, files: ProjectFiles) -> EditorView:
    """Cheap while the files stay the same. Keep one `ProjectFiles` a project."""
    findings = [Finding(problem, "invalid-input") for problem in files.problems()]
    known = project_runs(store, project)
    if not known:
        return EditorView(status_bar(None), findings)
    run = next((run for run in known if run.state is State.RUNNING), known[0])
    on_disk = None if run.state is State.RUNNING else files.settings()
    limits = (on_disk or settings_in_force(store, run.id)).limits
    for story, code, message in _overruns(store, project, limits):
        path = project.root / story.backlog
        row = files.backlog(path).find(story.key)
        if row and not _is_done(store, story, row.status):
            findings.append(Finding(Problem(path, row.line, message, "warning"), code))
    return EditorView(status_bar(view_run(store, run.id)), findings)


def _overruns(
    store: Store, project: Project, limits: Limits
) -> Iterator[tuple[StoredStory, str, str]]:
    for story_id in latches.subjects(store, STORY_EXCEEDED, project.id):
        story = stories.get(store, int(story_id))
        if (standing := story_standing(store, story, limits)).is_over:
            message = f"story token budget exceeded: {story.key}: {story_warning(standing)}"
            yield story, STORY_EXCEEDED, message
    for session_id in latches.subjects(store, SESSION_EXCEEDED, project.id):
        session = sessions.get(store, session_id)
        if session.story_id and (standing := session_standing(session, limits)).is_over:
            story = stories.get(store, session.story_id)
            spend = f"{standing} in one {session.stage} session"
            yield story, SESSION_EXCEEDED, f"session token budget exceeded: {story.key}: {spend}"


def _is_done(store: Store, story: StoredStory, status: Status) -> bool:
    """While a story is in hand its row proves nothing, since the agent may have ticked it."""
    phase = stories.last_phase(store, story.id)
    return phase is Phase.DONE or (status is Status.DONE and phase in _LEFT_TO_A_PERSON)


_LEFT_TO_A_PERSON = (Phase.DEFERRED, Phase.ESCALATED)
