"""All that an editor shows of a project: a function of the store and the files."""

from collections.abc import Iterator
from dataclasses import dataclass

from tallow.backlog.model import Status
from tallow.config.models import Limits
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import story_warning
from tallow.meter.standing import (
    SESSION_EXCEEDED,
    STORY_EXCEEDED,
    Standing,
    session_standing,
    story_standing,
)
from tallow.runs.liveness import find_run
from tallow.runs.project import Project
from tallow.store import latches, sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.store.stories import Phase, StoredStory
from tallow.system.errors import Problem, RefusedError
from tallow.views.notices import Notice, raise_action
from tallow.views.project_files import ProjectFiles
from tallow.views.run import view_run
from tallow.views.status_bar import HIDDEN, StatusBar, status_bar


@dataclass(frozen=True)
class Finding:
    """A diagnostic."""

    problem: Problem
    code: str


@dataclass(frozen=True)
class EditorView:
    status: StatusBar
    findings: list[Finding]


@dataclass(frozen=True)
class _Overrun:
    story: StoredStory
    kind: str
    standing: Standing
    message: str


def view_project(store: Store, project: Project, files: ProjectFiles) -> EditorView:
    """Cheap while the files stay the same. Keep one `ProjectFiles` a project."""
    run = _shown_run(store, project)
    if run is None and not files.are_meant_for_tallow():
        return EditorView(HIDDEN, [])
    findings = [Finding(problem, "invalid-input") for problem in files.problems()]
    if run is None:
        return EditorView(status_bar(None), findings)
    findings += [finding for _, finding in _open_overruns(store, run, files)]
    return EditorView(status_bar(view_run(store, run.id)), findings)


def offers_to_raise(store: Store, project: Project) -> list[Notice]:
    """The choice that a story's warning gave, for when its notification has gone."""
    run = _shown_run(store, project)
    offers = []
    for overrun, _ in _open_overruns(store, run, ProjectFiles(project.root)) if run else ():
        key, standing = overrun.story.key, overrun.standing
        if overrun.kind == STORY_EXCEEDED:
            action = raise_action(overrun.kind, key, standing.weighted, standing.cap)
            offers.append(Notice(f"{key} has spent {standing}.", "info", [action]))
    return offers or [Notice("No story is over its cap.", "info", [])]


def _shown_run(store: Store, project: Project) -> Run | None:
    try:
        return find_run(store, project)
    except RefusedError:
        return None


def _open_overruns(
    store: Store, run: Run, files: ProjectFiles
) -> Iterator[tuple[_Overrun, Finding]]:
    on_disk = None if run.state is State.RUNNING else files.settings()
    limits = (on_disk or settings_in_force(store, run.id)).limits
    for overrun in _overruns(store, run.project_id, limits):
        path = files.root / overrun.story.backlog
        row = files.backlog(path).find(overrun.story.key)
        if row and not _is_done(store, overrun.story, row.status):
            problem = Problem(path, row.line, overrun.message, "warning")
            yield overrun, Finding(problem, overrun.kind)


def _overruns(store: Store, project_id: str, limits: Limits) -> Iterator[_Overrun]:
    for story_id in latches.subjects(store, STORY_EXCEEDED, project_id):
        story = stories.get(store, int(story_id))
        if (standing := story_standing(store, story, limits)).is_over:
            message = f"story token budget exceeded: {story.key}: {story_warning(standing)}"
            yield _Overrun(story, STORY_EXCEEDED, standing, message)
    for session_id in latches.subjects(store, SESSION_EXCEEDED, project_id):
        session = sessions.get(store, session_id)
        if session.story_id and (standing := session_standing(session, limits)).is_over:
            story = stories.get(store, session.story_id)
            spend = f"{standing} in one {session.stage} session"
            message = f"session token budget exceeded: {story.key}: {spend}"
            yield _Overrun(story, SESSION_EXCEEDED, standing, message)


def _is_done(store: Store, story: StoredStory, status: Status) -> bool:
    """While a story is in hand its row proves nothing, since the agent may have ticked it."""
    phase = stories.last_phase(store, story.id)
    return phase is Phase.DONE or (status is Status.DONE and phase in _LEFT_TO_A_PERSON)


_LEFT_TO_A_PERSON = (Phase.DEFERRED, Phase.ESCALATED)
