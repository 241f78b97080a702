"""`tallow report`: what a run needs of you, what to check, what to merge and what it cost."""

from pathlib import Path
from typing import Annotated

from tallow.cli.interface import AsJson, Option, RunName, print_document
from tallow.cli.outline import draw
from tallow.cli.output import say
from tallow.cli.report import describe_run, show_run
from tallow.runs.delivery import report_outline as blocks
from tallow.runs.delivery.report import build_report
from tallow.runs.delivery.report_markdown import as_markdown, written
from tallow.runs.liveness import find_run
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.system.errors import RefusedError
from tallow.views.documents import night_document
from tallow.views.night_report import night_report
from tallow.views.report import report_document
from tallow.views.run import RunView, view_run
from tallow.views.trial import view_trial
from tallow.views.trial_report import trial_outline


def report(
    name: RunName = None,
    markdown: Annotated[bool, Option("--markdown", "Print it as Markdown.")] = False,
    as_json: AsJson = False,
) -> None:
    if markdown and as_json:
        raise RefusedError("Give --markdown or --json, not both.")
    project = find_project(Path.cwd())
    with Store() as store:
        run = find_run(store, project, name)
        if run.is_night:
            _show_night(store, view_run(store, run.id), markdown=markdown, as_json=as_json)
            return
        if run.is_trial:
            _show_trial(store, view_run(store, run.id), markdown=markdown, as_json=as_json)
            return
        built = build_report(store, run, root=project.root)
    if as_json:
        print_document(report_document(built))
    elif markdown:
        say(as_markdown(built).rstrip())
    else:
        draw(blocks.outline(built))


def _show_trial(store: Store, view: RunView, *, markdown: bool, as_json: bool) -> None:
    if as_json:
        show_run(store, view, as_json=True)
        return
    outline = trial_outline(view_trial(store, view.run), view.run)
    if markdown:
        say(written(outline).rstrip())
    else:
        draw(outline)


def _show_night(store: Store, view: RunView, *, markdown: bool, as_json: bool) -> None:
    night, path = night_report(store, view), view.folder / "report.md"
    if as_json:
        print_document(night_document(view, night) | {"kind": view.run.kind, "stories": []})
    elif not markdown:
        describe_run(store, view)
    elif night.report and path.exists():
        say(path.read_text(encoding="utf-8").rstrip())
    else:
        raise RefusedError(f"Night {view.run.id} has no report: it has not ended, or was pruned.")
