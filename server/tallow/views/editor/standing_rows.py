"""The sections for what stays set up: daily jobs, and the day's budget with its hooks.

A person who has set up none of them sees neither.
"""

from collections.abc import Iterator

from tallow.agents import profile
from tallow.hooks import calls
from tallow.hooks.receipts import installed_agents
from tallow.meter.day import DayBudget as Budget
from tallow.meter.day import read_day
from tallow.meter.day_caps import find_day_caps
from tallow.meter.own_sessions import live_sessions
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.system.repositories import main_root
from tallow.system.text import listing
from tallow.views.buttons import Button, DayBudget, ManageHooks
from tallow.views.editor.hook_watch import skipping_agents
from tallow.views.editor.rows import Row

_BUDGET, _HOOKS = Button("Day's budget", DayBudget()), Button("Hooks", ManageHooks())


def standing_sections(store: Store, project: Project) -> list[Row]:
    return [
        Row("schedule", "Schedule", children=_schedule_rows(store, project)),
        Row("own", "Your own sessions", children=[*_own_rows(store, project)]),
    ]


def _schedule_rows(store: Store, project: Project) -> list[Row]:
    """Load the schedulers' code only for a project that has a job."""
    if not (project.id and any((store.directory / "schedules").glob(f"{project.id}*.sh"))):
        return []
    from tallow.views.editor.schedule_rows import schedule_rows

    return schedule_rows(store, project)


def _own_rows(store: Store, project: Project) -> Iterator[Row]:
    found, hooked = find_day_caps(project.root), installed_agents()
    own = found.own
    if not (own or hooked):
        return
    yield from map(_budget_row, read_day(store, own))
    if not own:
        why = "A mistake in the settings hides it." if found.problems else "Click to set one."
        state = "cannot be read" if found.problems else "none"
        yield Row("day budget", "Day's budget", state, why, "budget", click=_BUDGET)
    live = live_sessions(store, project.id, main_root(project.root), found.settings.limits)
    failing = [agent for agent in hooked if calls.latest(agent)[1]]
    if troubled := sorted({*skipping_agents(live), *failing}):
        state, mark = f"not working in {_titles(troubled)}", "over"
    else:
        state, mark = f"in {_titles([*hooked])}" if hooked else "not installed", "hooks"
    tooltip = f"Hooks apply the day's budget inside your agents. They are {state}."
    yield Row("hooks", "Hooks", state, tooltip, mark, click=_HOOKS)


def _budget_row(budget: Budget) -> Row:
    reading, source = budget.reading, budget.source
    unit = reading.unit
    spent = reading.figure if unit.decimals or reading.is_unknown else unit.short(reading.counted)
    cap = unit.short(reading.cap) if reading.cap else "no limit"
    scope = "this project" if source.folder else "all projects"
    effect = "stop" if source.stops else "warn you"
    lines = [budget.figures, budget.unpriced, f"At the cap, agents with hooks {effect}."]
    return Row(
        f"day budget {source.cap.setting} {scope}",
        "Today",
        f"{spent} / {cap} · {scope}",
        "\n".join([*filter(None, lines), "Click to raise or change it."]),
        "over" if budget.is_passed else "budget",
        click=_BUDGET,
    )


def _titles(agents: list[str]) -> str:
    return listing([profile(agent).title for agent in agents])
