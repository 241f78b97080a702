"""`tallow runs`"""

from pathlib import Path

from tallow.cli.options import AsJson
from tallow.cli.output import Cell, print_document, print_table, say
from tallow.system.text import one_line


def runs(as_json: AsJson = False) -> None:
    """List this project's runs, newest first."""
    from tallow.cli.report import state_cell, weighted_figure
    from tallow.runs.liveness import project_runs
    from tallow.runs.project import find_project
    from tallow.store.database import Store
    from tallow.views.documents import status_document
    from tallow.views.run import view_run

    project = find_project(Path.cwd())
    with Store() as store:
        views = [view_run(store, run.id) for run in project_runs(store, project)]
    if as_json:
        print_document({"runs": [status_document(view) for view in views]})
    elif not views:
        say("This project has no runs yet. `tallow run` starts one.")
    else:
        has_nights = any(view.night for view in views)
        figures = ["Stories", "Weighted tokens", "Raw tokens"]
        rows: list[list[Cell]] = [
            [
                view.run.id,
                state_cell(view.run.state),
                "night" if view.night else f"{len(view.stories):,}",
                weighted_figure(view.spend),
                f"{view.spend.usage.raw:,}",
                one_line(view.run.reason or "", 80) if view.night else "",
            ]
            for view in views
        ]
        print_table(
            ["Run", "State", *figures, "Night's result" * has_nights], rows, figures=figures
        )
