"""Each cap, beside the spend that it counts."""

from dataclasses import dataclass

from tallow.budget.caps import BudgetStatus, Reading
from tallow.budget.windows import Login
from tallow.config.load import load_settings
from tallow.meter.budget_status import Spender, measure
from tallow.meter.caps import CAPS_BY_SETTING, Cap, Per
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import read_cap
from tallow.meter.windows import Window
from tallow.runs.liveness import find_run, project_runs
from tallow.runs.project import Project
from tallow.store import sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.views.windows import known_windows


@dataclass(frozen=True)
class CapView:
    cap: Cap
    amount: float
    subject: str | None = None
    budget: Reading | None = None
    """None for a cap that counts nothing in this run."""
    tokens: BudgetStatus | None = None
    """The tokens behind `budget`, whatever its unit."""


@dataclass(frozen=True)
class BudgetView:
    run: Run | None
    caps: list[CapView]
    windows: list[Window]


def view_budget(store: Store, project: Project) -> BudgetView:
    """Return the caps that a live run obeys, or else those that a resume would obey."""
    run = find_run(store, project) if project_runs(store, project) else None
    if run and run.state is State.RUNNING:
        settings = settings_in_force(store, run.id)
    else:
        settings = load_settings(project.root)
    caps = []
    for cap in CAPS_BY_SETTING.values():
        spenders = _spenders(store, cap, run)
        for name, spender in spenders.items():
            budget = read_cap(store, cap, spender, settings)
            tokens = None if spender.login else measure(store, cap, spender, settings.limits)
            caps.append(CapView(cap, budget.cap, name, budget, tokens))
        amount = getattr(settings.limits, cap.setting)
        # Someone with no subscription has no use for the caps on one.
        if not spenders and (amount or cap.scope is not Per.WINDOW):
            caps.append(CapView(cap, amount))
    return BudgetView(run, caps, known_windows(store))


def _spenders(store: Store, cap: Cap, run: Run | None) -> dict[str, Spender]:
    """Return what the cap counts in this run, by the name to show."""
    match cap.scope:
        case Per.DAY:
            return {"today": Spender()}
        case Per.RUN | Per.NIGHT if run and (run.is_night or cap.scope is Per.RUN):
            return {run.id: Spender(run.id)}
        case Per.WINDOW:
            run_id = run.id if run and run.state is not State.FINISHED else ""
            logins = (Login(each.agent, each.login) for each in known_windows(store))
            return {
                login.agent + " (other login)" * bool(login.name): Spender(run_id, login=login)
                for login in logins
            }
        case Per.STORY if run:
            begun = [stories.get(store, each.story_id) for each in stories.in_run(store, run.id)]
            return {story.key: Spender(story=story) for story in begun}
        case Per.SESSION if run and not run.is_night and (found := sessions.of_run(store, run.id)):
            return {"latest session": Spender(session_id=found[-1].id)}
    return {}
