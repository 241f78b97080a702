"""`tallow budget`, which shows the caps or raises one."""

from pathlib import Path
from typing import Annotated

from click import UsageError

from tallow.budget.units import PERCENT, UNITS, Unit
from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import Cell, print_table, say
from tallow.cli.report import budget_cells, budget_headings, cap_figure, raw_figure
from tallow.meter.caps import Per
from tallow.meter.day import DayBudget
from tallow.runs.caps import raise_cap
from tallow.runs.day_budget import find_own_cap, raise_day_budget
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.system.errors import InputError, RefusedError
from tallow.views.budget import BudgetView, CapView, view_budget
from tallow.views.day import day_documents, view_day
from tallow.views.documents import Document
from tallow.views.windows import describe_windows, known_windows, window_documents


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
    today: Annotated[bool, Option("--today", "Raise a cap of [usage] until midnight.")] = False,
    user: Annotated[
        bool, Option("--user", "Raise the cap of [usage] in your config.toml, over all projects.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    if (limit or story or today or user) and amount is None:
        raise UsageError(
            "Invalid value: give a cap and its amount, as in max_tokens_per_story 3000000 or "
            "max_usd_per_run 20usd."
        )
    own_cap, folder = find_own_cap(limit), Path.cwd()
    if story if own_cap else today or user:
        raise UsageError(
            "Invalid value: --today and --user are for usage.max_tokens_per_day and "
            "usage.max_usd_per_day, and --story is not."
        )
    if own_cap:
        raised, path = raise_day_budget(folder, own_cap, amount, is_users=user, for_today=today)
        done = f"For today, {limit} in {path} is replaced" if today else f"Set {limit} in {path}"
    elif limit is not None:
        project = find_project(folder)
        with Store() as store:
            raised = raise_cap(store, project, limit, amount, story)
        done = f"Set {limit} in tallow.toml" if story is None else f"Raised the cap of {story}"
    if limit is not None and not as_json:
        say(f"{done}: {raised if raised.value else 'no limit'}.", "green")
    with Store() as store:
        own, gaps = view_day(store, folder)
        view = _view_of_runs(store, folder, has_more_to_show=bool(own or own_cap))
    if as_json:
        print_document(_budget_document(view) | {"own_sessions": day_documents(own)})
    else:
        _show_runs(view if not own_cap else BudgetView(None, [], []))
        _show_day(own, is_first=bool(own_cap) or not (view.caps or view.windows))
    for gap in gaps:
        say(gap, "yellow", stderr=True)


def _view_of_runs(store: Store, folder: Path, *, has_more_to_show: bool) -> BudgetView:
    """Return the project's caps. The user's own budget can be shown without a project."""
    try:
        return view_budget(store, find_project(folder))
    except RefusedError as error:
        if not has_more_to_show:
            raise
        if isinstance(error, InputError):
            say(str(error), "yellow", stderr=True)
        return BudgetView(None, [], known_windows(store))


def _show_day(budgets: list[DayBudget], *, is_first: bool) -> None:
    rows: list[list[Cell]] = [
        [
            each.source.cap.dotted_name,
            "this project" if each.source.folder else "all projects",
            *budget_cells(each.reading),
            each.mode,
            str(each.source.path),
        ]
        for each in budgets
        if each.source.cap.scope is Per.OWN_DAY
    ]
    if rows:
        if not is_first:
            say()
        say("Your own sessions today, in weighted tokens or dollars")
        figures = "Spent", "Cap", "Headroom"
        print_table(["Limit", "Of", *figures, "Mode", "Set in"], rows, figures=figures)
    for each in budgets:
        if each.is_passed:
            say(f"\n{each.message}", "yellow")


def _show_runs(view: BudgetView) -> None:
    if view.run:
        say(f"Run {view.run.id} ({view.run.state})\n")
    for unit in UNITS:
        if not (caps := [each for each in view.caps if each.cap.unit is unit]):
            continue
        if unit is not UNITS[0]:
            say()
        _show_caps(unit, caps)
    if view.windows:
        if view.caps:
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
