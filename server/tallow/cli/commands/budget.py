"""`tallow budget`, which shows the caps or raises one."""

from pathlib import Path
from typing import Annotated

from click import UsageError

from tallow.budget.units import PERCENT, UNITS, Unit
from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import Cell, print_table, say
from tallow.cli.report import budget_cells, budget_headings, cap_figure, raw_figure
from tallow.runs.caps import raise_cap
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.views.budget import BudgetView, CapView, view_budget
from tallow.views.documents import Document
from tallow.views.windows import describe_windows, window_documents


def budget(
    limit: Annotated[
        str | None, Option("LIMIT", "The cap to raise, such as max_tokens_per_night.")
    ] = None,
    amount: Annotated[
        str | None,
        Option(
            "AMOUNT",
            "Weighted tokens, 20usd or 80%. 0, or 0usd, is no limit.",
        ),
    ] = None,
    story: Annotated[
        str | None, Option("--story", "Raise this story's cap alone, and leave tallow.toml.", "KEY")
    ] = None,
    as_json: AsJson = False,
) -> None:
    if (limit or story) and amount is None:
        raise UsageError(
            "Invalid value: give a cap and its amount, as in max_tokens_per_story 3000000 or "
            "max_usd_per_run 20usd."
        )
    project = find_project(Path.cwd())
    with Store() as store:
        raised = None if limit is None else raise_cap(store, project, limit, amount, story)
        view = view_budget(store, project)
    if as_json:
        print_document(_budget_document(view))
        return
    if raised:
        done = f"Set {limit} in tallow.toml" if story is None else f"Raised the cap of {story}"
        say(f"{done}: {raised if raised.value else 'no limit'}.", "green")
    if view.run:
        say(f"Run {view.run.id} ({view.run.state})\n")
    for unit in UNITS:
        if not (caps := [each for each in view.caps if each.cap.unit is unit]):
            continue
        if unit is not UNITS[0]:
            say()
        _show_caps(unit, caps)
    if view.windows:
        say()
        for line in describe_windows(view.windows):
            say(line)


def _show_caps(unit: Unit, caps: list[CapView]) -> None:
    rows: list[list[Cell]] = [
        [each.cap.setting, each.subject or "", *budget_cells(each.budget)]
        if each.budget
        else [each.cap.setting, "", "", cap_figure(unit, each.amount), ""]
        for each in caps
    ]
    headings = budget_headings(unit)
    if unit is PERCENT:
        headings = headings[:-1]
    else:
        for row, each in zip(rows, caps, strict=True):
            row.append(raw_figure(each.tokens) if each.tokens else "")
    print_table(["Limit", "Of", *headings], rows, figures=headings)


def _spent(view: CapView) -> float | None:
    return round(view.budget.counted, 6) if view.budget and not view.budget.is_unknown else None


def _budget_document(view: BudgetView) -> Document:
    return {
        "run": view.run.id if view.run else None,
        "caps": [
            {
                "limit": each.cap.setting,
                "unit": each.cap.unit.name,
                "of": each.subject,
                "budget": each.amount,
                "spent": _spent(each),
                "usage": each.tokens.as_json() if each.tokens else None,
                "headroom": each.budget.headroom if each.budget else None,
            }
            for each in view.caps
        ],
        "windows": window_documents(view.windows),
    }
