"""`tallow status`, `runs`, `journal` and `stop`, which need neither settings nor an engine."""

from pathlib import Path

from tallow.cli.interface import AsJson, RunName, print_document
from tallow.cli.output import Cell, print_table, say
from tallow.cli.report import (
    describe_run,
    raw_figure,
    show_event,
    show_run,
    state_cell,
)
from tallow.runs.liveness import find_run, project_runs
from tallow.runs.project import find_project
from tallow.runs.stop import stop as stop_run
from tallow.store.database import Store
from tallow.store.journal import of_run
from tallow.system.text import one_line
from tallow.views.documents import journal_document, status_document
from tallow.views.run import view_run


def status(name: RunName = None, as_json: AsJson = False) -> None:
    project = find_project(Path.cwd())
    with Store() as store:
        view = view_run(store, find_run(store, project, name).id)
        if as_json:
            print_document(status_document(view))
        else:
            describe_run(store, view)
        _warn_if_stuck(store)


def runs(as_json: AsJson = False) -> None:
    project = find_project(Path.cwd())
    with Store() as store:
        views = [view_run(store, run.id) for run in project_runs(store, project)]
    if as_json:
        print_document({"runs": [status_document(view) for view in views]})
    elif not views:
        say("This project has no runs yet. `tallow run` starts one.")
    else:
        has_nights = any(view.night for view in views)
        result = "Result" if any(view.trial for view in views) else "Night's result" * has_nights
        figures = ["Stories", "Weighted tokens", "Raw tokens", "Dollars"]
        rows: list[list[Cell]] = [
            [
                view.run.id,
                state_cell(view.run.state),
                f"{len(view.stories):,}" if view.run.has_stories else str(view.run.kind),
                view.spend.figure,
                raw_figure(view.spend),
                view.cost.figure,
                "" if view.run.has_stories else one_line(view.run.reason or "", 80),
            ]
            for view in views
        ]
        print_table(["Run", "State", *figures, result], rows, figures=figures)


def journal(name: RunName = None, as_json: AsJson = False) -> None:
    project = find_project(Path.cwd())
    with Store() as store:
        events = of_run(store, find_run(store, project, name).id)
    if as_json:
        print_document(journal_document(events))
    else:
        for event in events:
            show_event(event, "%Y-%m-%d %H:%M:%S")


def stop(name: RunName = None, as_json: AsJson = False) -> None:
    project = find_project(Path.cwd())
    with Store() as store:
        show_run(store, view_run(store, stop_run(store, project, name).id), as_json=as_json)
        _warn_if_stuck(store)


def _warn_if_stuck(store: Store) -> None:
    if store.is_stuck():
        say(store.stuck_message, "yellow", stderr=True)
