"""Answer for the cockpit: the Tallow view, its menu, its charts and a story's live documents.

docs/lsp.md describes each request. The server loads this module at the first of them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tallow.lsp.context import Abilities, Notification, Result, open_project, parse_argument
from tallow.meter.watcher import Coverage
from tallow.runs.liveness import find_run
from tallow.runs.project import Project
from tallow.store import runs
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system.errors import TallowError
from tallow.system.files import write_atomically
from tallow.views.buttons import (
    Action,
    RunAction,
    ShowDetails,
    ShowSession,
    ShowWaiting,
    TextAction,
)
from tallow.views.editor.charts import Json, spend_document
from tallow.views.editor.details import Details, all_that_waits, details
from tallow.views.editor.menu import menu
from tallow.views.editor.overview import overview_rows, story_rows
from tallow.views.editor.spend_gaps import gaps_document
from tallow.views.editor.story_texts import TextKind, find_text, read_text, write_text


@dataclass(frozen=True, kw_only=True)
class _TextAddress(ShowSession):
    kind: TextKind | Literal["details"]
    event: int | None = field(default=None, metadata={"gt": 0, "lt": 2**63})


@dataclass(frozen=True)
class _Proposed(Action):
    id: int
    text: str | None = None


def answer(
    method: str, folder: Path | None, params: object, coverage: Coverage | None = None
) -> Json:
    """Return a request's result. A refusal is one too, which the editor shows in its place.

    `coverage` is how much of the agents' logs this server has counted, if it watches them.
    """
    shape, respond = ANSWERS[method]
    try:
        with open_project(folder) as (store, project):
            gaps = gaps_document(store, project, coverage) if respond is _spend else {}
            return respond(store, project, parse_argument(shape, [params])) | gaps
    except TallowError as error:
        return {"problem": str(error)}


def show_text(store: Store, project: Project, action: TextAction, able: Abilities) -> Result:
    """Return a log, a diff or details as a live document, or as a file if the editor has none."""
    if isinstance(action, ShowWaiting):
        if able.cockpit:
            return Notification("tallow/showWaiting", {})
        return _as_a_file(store, project, all_that_waits(store, project))
    if isinstance(action, ShowDetails):
        found, where = details(store, project, action), {"kind": "details"} | action.arguments()
        if able.cockpit:
            return Notification("tallow/showText", {"name": found.name, "address": where})
        return _as_a_file(store, project, found)
    if isinstance(action, ShowSession):
        text = find_text(store, project, "log", action.story, action.run, action.session)
    else:
        text = find_text(store, project, "diff", action.story, action.run)
    if not able.cockpit:
        return write_text(store, project, text)
    address = {"kind": text.kind, "run": text.run.id, "story": text.story.key}
    return Notification(
        "tallow/showText", {"name": text.name, "address": address | {"session": text.session_id}}
    )


def _as_a_file(store: Store, project: Project, found: Details) -> Path:
    path = runs.folder(store, find_run(store, project).id) / found.name
    write_atomically(path, found.text)
    return path


def _overview(store: Store, project: Project, wanted: RunAction) -> Json:
    if wanted.run:
        rows = story_rows(store, find_run(store, project, wanted.run))
    else:
        rows = overview_rows(store, project)
    return {"rows": [row.as_json() for row in rows]}


def _menu(store: Store, project: Project, wanted: Action) -> Json:
    return {"choices": [choice.as_json() for choice in menu(store, project)]}


def _text(store: Store, project: Project, wanted: _TextAddress) -> Json:
    if wanted.kind == "details":
        found = details(store, project, ShowDetails(wanted.run, wanted.story, wanted.event))
        return {"text": found.text, "live": False}
    text = find_text(store, project, wanted.kind, wanted.story, wanted.run, wanted.session)
    is_live = text.run.state is State.RUNNING and not text.progress.is_settled
    return {"text": read_text(store, project, text), "live": is_live}


def _spend(store: Store, project: Project, wanted: RunAction) -> Json:
    return spend_document(store, project, wanted.run)


def _proposed(store: Store, project: Project, wanted: _Proposed) -> Json:
    from tallow.lsp import night_commands  # Only an editor that shows a proposal pays to load it.

    return {"proposed": night_commands.proposed_text(store, project, wanted.id, wanted.text)}


ANSWERS: dict[str, tuple[type[Action], Callable[[Store, Project, Any], Json]]] = {
    "tallow/overview": (RunAction, _overview),
    "tallow/menu": (Action, _menu),
    "tallow/text": (_TextAddress, _text),
    "tallow/spend": (RunAction, _spend),
    "tallow/proposed": (_Proposed, _proposed),
}
"""The shape of each request's parameters, and the function that answers it."""
