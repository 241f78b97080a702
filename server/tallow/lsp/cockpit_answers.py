"""What each of the cockpit's requests returns."""

from collections.abc import Callable
from pathlib import Path

from tallow.lsp.arguments import Argument, RunArgument, TextArgument, parse_argument
from tallow.runs.liveness import find_run
from tallow.runs.project import Project, find_project
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system.errors import RefusedError, TallowError
from tallow.views.editor.charts import Json, spend_document
from tallow.views.editor.menu import menu
from tallow.views.editor.overview import overview_rows, story_rows
from tallow.views.editor.story_texts import find_text, read_text


def answer(method: str, folder: Path | None, params: object) -> Json:
    """A refusal is a result, since the editor shows it in place of what it asked for."""
    try:
        if folder is None:
            raise RefusedError("Open the folder of a git project first.")
        project = find_project(folder)
        with Store() as store:
            return _ANSWERS[method](store, project, params)
    except TallowError as error:
        return {"problem": str(error)}


def _overview(store: Store, project: Project, params: object) -> Json:
    if name := parse_argument(RunArgument, [params]).run:
        rows = story_rows(store, find_run(store, project, name))
    else:
        rows = overview_rows(store, project)
    return {"rows": [row.as_json() for row in rows]}


def _menu(store: Store, project: Project, params: object) -> Json:
    parse_argument(Argument, [params])
    return {"choices": [choice.as_json() for choice in menu(store, project)]}


def _text(store: Store, project: Project, params: object) -> Json:
    wanted = parse_argument(TextArgument, [params])
    text = find_text(store, project, wanted.kind, wanted.story, wanted.run, wanted.session)
    is_live = text.run.state is State.RUNNING and not text.progress.is_settled
    return {"text": read_text(store, project, text), "live": is_live}


def _spend(store: Store, project: Project, params: object) -> Json:
    return spend_document(store, project, parse_argument(RunArgument, [params]).run)


_ANSWERS: dict[str, Callable[[Store, Project, object], Json]] = {
    "tallow/overview": _overview,
    "tallow/menu": _menu,
    "tallow/text": _text,
    "tallow/spend": _spend,
}
