"""The editor's command that raises a cap. It always says what the cap now is."""

from tallow.budget.caps import Reading, is_higher
from tallow.budget.units import TOKENS, Quantity
from tallow.meter.budget_status import Spender, cap_in_force
from tallow.meter.caps import Cap
from tallow.meter.day import read_day
from tallow.meter.day_caps import find_day_caps
from tallow.runs.amounts import describe_cap, find_cap, read_amount
from tallow.runs.caps import go_on_with_cap, raise_cap
from tallow.runs.day_budget import find_own_cap, raise_day_budget
from tallow.runs.liveness import find_run, latest_runs, live_runs
from tallow.runs.project import Project
from tallow.store import overview, runs
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.system.errors import RefusedError
from tallow.views.buttons import Button, RaiseBudget
from tallow.views.editor.deferrals import try_again_button
from tallow.views.editor.notices import Notice
from tallow.views.editor.pauses import controls
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import highest_spend
from tallow.views.editor.quick_fixes import raise_again_button
from tallow.views.editor.run_notices import opening_notices


def raise_budget(store: Store, project: Project, wanted: RaiseBudget) -> list[Notice]:
    own_cap = find_own_cap(wanted.limit)
    cap = own_cap or find_cap(wanted.limit)
    if wanted.tokens is not None and (wanted.amount or cap.unit is not TOKENS):
        raise RefusedError(f"Give {wanted.limit} as `amount`, without `tokens`.")
    given = wanted.tokens if wanted.amount is None else wanted.amount
    if own_cap and not (wanted.run or wanted.story):
        if wanted.past_spend and wanted.today:
            return _raise_for_today(store, project, own_cap, read_amount(cap, given), wanted.user)
        raise_day_budget(project.root, own_cap, given, is_users=wanted.user, for_today=wanted.today)
        return []
    if own_cap or wanted.user or wanted.today:
        raise RefusedError("`user` and `today` are for caps under [usage], `run` and `story` not.")
    if wanted.run and wanted.story:
        raise RefusedError("A cap is raised for a story or for a run, not for both.")
    if wanted.run and given is None:
        return _go_on(store, project, wanted.run, cap, None)
    return _raise(store, project, cap, read_amount(cap, given), wanted)


def _raise_for_today(
    store: Store, project: Project, cap: Cap, amount: Quantity, is_users: bool
) -> list[Notice]:
    """Carry out a notification's button, which must not lower a budget that was raised since."""
    own = [it for it in find_day_caps(project.root).own if (it.cap, it.is_users) == (cap, is_users)]
    told = []
    for budget in read_day(store, own):
        if is_higher(now := budget.reading.cap, amount.value):
            figure = cap.unit.short(now) if now else "no limit"
            return [Notice(f"Today's budget is higher already, and stays: {figure}.")]
        if _is_spent(amount, budget.reading):
            spent, amount = cap.unit.short(amount.value), budget.reading.roomier
            figure = cap.unit.short(amount.value)
            told = [Notice(f"{spent} is spent already, so today's budget is {figure}.")]
    raise_day_budget(project.root, cap, amount.typed, is_users=is_users, for_today=True)
    return told


def _raise(
    store: Store, project: Project, cap: Cap, amount: Quantity, wanted: RaiseBudget
) -> list[Notice]:
    name, note = wanted.story or cap.setting, ""
    spent = highest_spend(store, project, cap, wanted.story)
    if wanted.past_spend and spent and _is_spent(amount, spent):
        note = f" {cap.unit.short(amount.value)} was spent by the time of your click."
        amount = spent.roomier
    now = _cap_now(store, project, cap, wanted) if wanted.past_spend else None
    if now is not None and is_higher(now, amount.value):
        amount = Quantity(now, cap.unit)  # An old button must not lower what was raised since.
    if wanted.run:
        opening = _go_on(store, project, wanted.run, cap, amount.typed)
        return [Notice(f"{describe_cap(name, amount)}, and the run goes on.{note}"), *opening]
    may_lower = not wanted.past_spend
    raise_cap(store, project, cap.setting, amount.typed, wanted.story, may_lower=may_lower)
    if spent and _is_spent(amount, spent):
        words = f"{describe_cap(name, amount)}, but {spent.figure} is spent already."
        return [Notice(words, "warning", [raise_again_button(cap, wanted.story, spent)])]
    return [Notice(f"{describe_cap(name, amount)}.{note}", "info", _next(store, project, wanted))]


def _go_on(store: Store, project: Project, name: str, cap: Cap, given: object) -> list[Notice]:
    """Return what a resume has to say, since it takes up every other saved setting too."""
    run = find_run(store, project, name)
    go_on_with_cap(store, project, run.id, cap.setting, given)
    return [] if run.state is State.RUNNING else opening_notices(store, run.id)


def _is_spent(amount: Quantity, spent: Reading) -> bool:
    return 0 < amount.value <= spent.counted


def _cap_now(store: Store, project: Project, cap: Cap, wanted: RaiseBudget) -> float | None:
    files = ProjectFiles(project.root)
    if wanted.run:
        run = find_run(store, project, wanted.run)
        return cap_in_force(store, cap, Spender(run.id), files.limits_for(store, run))
    if wanted.story:  # Its own raise refuses to lower its cap.
        return None
    # The file's cap may be an agent's edit, which a button must not hand to a live run.
    if live := live_runs(store, project):
        caps = [cap.amount(files.limits_for(store, run)) for run in live]
        return min(filter(None, caps), default=0)
    return cap.amount(saved.limits) if (saved := files.settings()) else None


def _next(store: Store, project: Project, wanted: RaiseBudget) -> list[Button]:
    """Return the button that goes on with the work for which room was made."""
    if wanted.story:
        last = overview.last_progress(store, project.id, None, wanted.story)
        return (
            [try_again_button(runs.get(store, last.run_id), wanted.story)]
            if last and last.is_deferred
            else []
        )
    files = ProjectFiles(project.root)
    paused = [run for run in latest_runs(store, project) if run.state is State.PAUSED][:1]
    return [each for run in paused for each in controls(store, run, files.settings_for(store, run))]
