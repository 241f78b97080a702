"""`tallow budget`, which shows the caps or raises one."""

from pathlib import Path
from typing import Annotated

from click import UsageError

from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import Cell, print_table, say
from tallow.cli.report import BUDGET_HEADINGS, budget_cells
from tallow.runs.caps import raise_cap
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.views.budget import BudgetView, view_budget
from tallow.views.documents import Document


def budget(
    limit: Annotated[
        str | None, Option("LIMIT", "The cap to raise, such as max_tokens_per_night.")
    ] = None,
    tokens: Annotated[str | None, Option("TOKENS", "In weighted tokens. 0 is no limit.")] = None,
    story: Annotated[
        str | None, Option("--story", "Raise this story's cap alone, and leave tallow.toml.", "KEY")
    ] = None,
    as_json: AsJson = False,
) -> None:
    if (limit or story) and tokens is None:
        raise UsageError(
            "Invalid value: give a cap and its tokens, as in max_tokens_per_story 3000000."
        )
    project = find_project(Path.cwd())
    with Store() as store:
        if limit is not None:
            raise_cap(store, project, limit, tokens, story)
        view = view_budget(store, project)
    if as_json:
        print_document(_budget_document(view))
        return
    if limit is not None:
        say(f"Raised the cap of {story}." if story else f"Set {limit} in tallow.toml.", "green")
    if view.run:
        say(f"Run {view.run.id} ({view.run.state})\n")
    rows: list[list[Cell]] = [
        [each.limit, each.subject or "", *budget_cells(each.budget)]
        if each.budget
        else [each.limit, "", "", f"{each.cap:,}" if each.cap else "none", "", ""]
        for each in view.caps
    ]
    print_table(["Limit", "Of", *BUDGET_HEADINGS], rows, figures=BUDGET_HEADINGS)


def _budget_document(view: BudgetView) -> Document:
    return {
        "run": view.run.id if view.run else None,
        "caps": [
            {
                "limit": each.limit,
                "of": each.subject,
                "budget": each.cap,
                "usage": each.budget.as_json() if each.budget else None,
                "headroom": each.budget.headroom if each.budget else None,
            }
            for each in view.caps
        ],
    }
