"""The editor's way to set, raise and remove the day's budget for the user's own sessions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tallow.budget.units import Quantity
from tallow.config.edit import write_setting, write_users_setting
from tallow.config.load import SETTINGS_FILE, load_tables
from tallow.hooks.receipts import installed_agents
from tallow.lsp.context import Result
from tallow.lsp.refusals import refusal
from tallow.lsp.window import Window
from tallow.meter import day
from tallow.meter.caps import OWN_DAY_CAPS, Cap
from tallow.meter.day_caps import DayCap, find_day_caps, users_file
from tallow.runs.amounts import read_budget
from tallow.runs.day_budget import raise_day_budget
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.system.errors import InputError, RefusedError
from tallow.views.buttons import Button, DayBudget, ManageHooks, RaiseBudget
from tallow.views.editor.dialogs import Input, Option, Pick
from tallow.views.editor.notices import Notice

_TITLE = "Day's budget"
_PROMPT = "Dollars at list prices, such as $20, or weighted tokens, such as 5000000."
_INSTALL = Button("Install hooks", ManageHooks("install"))


def carry_out(
    store: Store, project: Project, wanted: DayBudget, window: Window
) -> Sequence[Result]:
    found = find_day_caps(project.root)
    if found.problems:
        return [refusal(project, InputError(found.problems), wanted)]
    own = found.own
    if wanted.amount is None and wanted.mode is None:
        budgets = day.read_day(store, own)
        prompt = "A day's cap on the sessions that you start yourself"
        return [Pick(_TITLE, prompt, [*_options(budgets, own)])]
    there = [each for each in own if each.is_users == wanted.user]
    # A linked work tree's budget may be in the main one's file.
    paths = files = {each.path for each in there} or {_file(project, wanted.user)}
    if wanted.mode == "warn":  # Any file's "stop" stops the agents.
        every = {users_file(), project.root / SETTINGS_FILE, *(each.path for each in own)}
        paths = {each for each in every if load_tables([each], ("usage",)).usage.mode == "stop"}
    if question := window.save_first(files | paths, Button("Go On", wanted)):
        return [question]
    if wanted.mode:
        for each in paths:
            _write(each, "usage.mode", wanted.mode)
    if wanted.amount is None:
        does = "are stopped" if wanted.mode == "stop" else "warn you, and go on,"
        scope = _scope(users_file() in paths)
        return [_done(f"In {scope}, agents with Tallow's hooks {does} at the day's budget.")]
    return [_set_amount(project, wanted, there)]


def _options(budgets: Sequence[day.DayBudget], own: Sequence[DayCap]) -> Iterator[Option]:
    for budget in budgets:
        source, higher = budget.source, budget.reading.roomier
        now = f"{source.cap.unit.short(source.amount)} a day in {_scope(source.is_users)}"
        name, typed = source.cap.dotted_name, higher.typed
        today = RaiseBudget(name, amount=typed, user=source.is_users, today=True)
        title = f"Raise to {higher.unit.short(higher.value)} for today"
        yield Option(Button(title, today), f"in {_scope(source.is_users)}")
        yield Option(Button("Change it", DayBudget("", source.is_users, limit=name)), now)
        none = Quantity(0, source.cap.unit).typed
        yield Option(Button("Remove it", DayBudget(none, source.is_users)), now)
    for is_users in (True, False):
        if not any(each.is_users == is_users for each in own):
            button = Button(f"Set a budget for {_scope(is_users)}", DayBudget("", is_users))
            yield Option(button, f"in {f'your {users_file().name}' if is_users else SETTINGS_FILE}")
    if any(each.stops for each in own):
        yield Option(Button("Only warn at the budget", DayBudget(mode="warn")), "now agents stop")
    elif own:
        stop = DayBudget(user=own[0].is_users, mode="stop")
        yield Option(Button("Stop agents at the budget", stop), "now you are only warned")
    yield Option(Button("Hooks", ManageHooks()), "they apply it inside your agents")


def _set_amount(project: Project, wanted: DayBudget, there: Sequence[DayCap]) -> Result:
    named = [each for each in there if each.cap.dotted_name == wanted.limit] or there
    scope, now = _scope(wanted.user), _typed(named[0]) if named else ""
    box = Input(f"{_TITLE} for {scope}", _PROMPT, DayBudget(user=wanted.user), "amount", now)
    if not wanted.amount:
        return box
    try:
        amount = read_budget(wanted.amount)
        cap = _cap_of(amount)
    except RefusedError:
        return replace(box, value=wanted.amount, problem=f"That is not an amount. {_PROMPT}")
    if any(each.cap is cap for each in there):
        raise_day_budget(project.root, cap, amount.typed, is_users=wanted.user, for_today=False)
    else:
        _write(_file(project, wanted.user), cap.dotted_name, amount.value)
    # Taking a linked work tree's cap away uncovers the main one's.
    left = [each for each in find_day_caps(project.root).own if each.is_users == wanted.user]
    others = [f" Their cap of {_typed(each)} stays." for each in left if each.cap is not cap]
    amount = next((Quantity(each.amount, cap.unit) for each in left if each.cap is cap), amount)
    if not amount.value:
        unit = cap.unit.heading.lower()
        return Notice(f"Your sessions in {scope} have no day's cap in {unit}.{''.join(others)}")
    return _done(f"Your sessions in {scope} have a budget of {amount} a day.{''.join(others)}")


def _done(text: str) -> Notice:
    if installed_agents():
        return Notice(text)
    return Notice(f"{text} Without hooks, only this editor warns you.", buttons=[_INSTALL])


def _cap_of(amount: Quantity) -> Cap:
    for cap in OWN_DAY_CAPS:
        if cap.unit is amount.unit:
            return cap
    raise RefusedError(f"A day's budget cannot be {amount}.")


def _write(path: Path, name: str, value: object) -> None:
    if path == users_file():
        write_users_setting(name, value)
    else:
        write_setting(path.parent, name, value)


def _file(project: Project, is_users: bool) -> Path:
    return users_file() if is_users else project.root / SETTINGS_FILE


def _typed(source: DayCap) -> str:
    unit = source.cap.unit
    return unit.short(source.amount) if unit.decimals else Quantity(source.amount, unit).typed


def _scope(is_users: bool) -> str:
    return "all projects" if is_users else "this project"
