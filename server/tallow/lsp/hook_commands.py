"""The editor's way to see, install and remove the hooks in the user's own agents."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tallow.agents import Profile
from tallow.agents.hooking import hooks_of
from tallow.hooks.install import (
    Change,
    hookable_agents,
    install,
    is_in_use,
    plan_installation,
    plan_removal,
    remove,
    takes_a_status_line,
)
from tallow.hooks.status import OUTDATED, AgentStatus, agent_statuses
from tallow.lsp.context import Result
from tallow.lsp.window import Window
from tallow.meter.day_caps import find_day_caps
from tallow.runs.project import Project
from tallow.system.errors import InputError, RefusedError
from tallow.system.text import listing, local_time
from tallow.views.buttons import Button, DayBudget, ManageHooks, OpenFile
from tallow.views.editor.dialogs import Confirm, Option, Pick
from tallow.views.editor.notices import Notice

_SET_A_BUDGET = Button("Set a day's budget", DayBudget())
_STATUS_LINE = "The status line shows your spend as you work, below any status line of your own."


def carry_out(project: Project, wanted: ManageHooks, window: Window) -> Sequence[Result]:
    agents = hookable_agents(wanted.agents or ())
    if wanted.do is None:
        statuses = agent_statuses(agents, project.root)
        return [_one_agent(statuses[0]) if len(agents) == 1 else _every_agent(statuses)]
    if wanted.do == "install" and not wanted.agents:
        agents = [agent for agent in agents if is_in_use(agent)]
        if not agents:
            return [_every_agent(agent_statuses(hookable_agents(), project.root))]
    try:
        return [_change(project, replace(wanted, agents=[a.name for a in agents]), agents, window)]
    except RefusedError as error:
        paths = [each.path for each in error.problems[:1]] if isinstance(error, InputError) else []
        show = [Button(f"Open {path.name}", OpenFile(str(path))) for path in paths]
        again = Button("Try again", replace(wanted, confirmed=False))
        return [Notice(str(error), "error", [*show, again])]


def _every_agent(statuses: Sequence[AgentStatus]) -> Pick:
    options = []
    bare = [each.agent for each in statuses if not each.is_installed and is_in_use(each.agent)]
    hooked = [each.agent for each in statuses if each.is_installed]
    if bare:
        button = Button("Install hooks", ManageHooks("install", [each.name for each in bare]))
        options.append(Option(button, f"in {_titles(bare)}"))
    for status in statuses:
        button = Button(status.agent.title, ManageHooks(agents=[status.agent.name]))
        options.append(Option(button, _state(status), " ".join(_problems(status))))
    for status in statuses:
        agent = status.agent
        if takes_a_status_line(agent) and is_in_use(agent) and not status.has_status_line:
            add = ManageHooks("install", [agent.name], status_line=True)
            options.append(Option(Button("Add the status line", add), f"to {agent.title}"))
    if hooked:
        button = Button("Remove hooks", ManageHooks("remove", [each.name for each in hooked]))
        options.append(Option(button, f"from {_titles(hooked)}"))
    prompt = "They apply the day's budget inside your own agents"
    return Pick("Hooks", prompt, options)


def _one_agent(status: AgentStatus) -> Result:
    names, title = [status.agent.name], status.agent.title
    if not status.is_installed:
        button = Button("Install hooks", ManageHooks("install", names))
        option = Option(button, _as_typed(status.path), " ".join(status.problems))
        return Pick(f"Hooks: {title}", "Not installed", [option])
    buttons = [Button("Install Again", ManageHooks("install", names))] * (
        OUTDATED in status.problems
    )
    buttons.append(Button(f"Open {status.path.name}", OpenFile(str(status.path))))
    buttons.append(Button("Remove", ManageHooks("remove", names)))
    does = "may skip" if status.problems else "has"
    lines = [
        *_problems(status),
        f"The hooks are in {_as_typed(status.path)}, and were {_last_call(status)}.",
        *["So is Tallow's status line, which is removed with them."] * status.has_status_line,
    ]
    return Confirm(f"{title} {does} Tallow's hooks.", lines, buttons)


def _change(
    project: Project, wanted: ManageHooks, agents: Sequence[Profile], window: Window
) -> Result:
    installs, titles = wanted.do == "install", _titles(agents)
    with_line = installs and wanted.status_line
    if with_line and not any(map(takes_a_status_line, agents)):
        raise RefusedError(f"Tallow has no status line for {titles}.")
    what = "hooks and status line" if with_line else "hooks"
    plan = partial(plan_installation, status_line=with_line) if installs else plan_removal
    planned = map(plan, agents)
    if not (changes := [change for change in planned if change.is_needed]):
        return Notice(f"The {what} are {'already' if installs else 'not'} in {titles}.")
    go_on = Button("Install" if installs else "Remove", replace(wanted, confirmed=True))
    if not wanted.confirmed:
        question = f"{go_on.title} Tallow's {what} {'in' if installs else 'from'} {titles}?"
        effect = "They apply to all your projects. " if installs else ""
        lines = [*map(_what_happens, changes), f"{effect}Your other settings stay as they are."]
        return Confirm(question, [*lines, *[_STATUS_LINE] * with_line], [go_on])
    if question_first := window.save_first([change.path for change in changes], go_on):
        return question_first
    if not installs:
        remove(agents)
        return Notice(f"The hooks are removed from {titles}.")
    install(agents, status_line=with_line)
    said = [f"The {what} are installed in {titles}."]
    for agent in agents:
        hooks, name = hooks_of(agent.name), f"{agent.title}: " * bool(agents[1:])
        said.append(
            name + " ".join([*hooks.reasons_to_skip(os.environ, project.root)] or [hooks.next_step])
        )
    if find_day_caps(project.root).caps:
        return Notice(" ".join(said), buttons=[Button("Show their state", ManageHooks())])
    return Notice(" ".join([*said, "They have no budget to apply yet."]), buttons=[_SET_A_BUDGET])


def _what_happens(change: Change) -> str:
    verb = "Creates" if change.before is None else "Deletes" if change.after is None else "Changes"
    return f"{verb} {_as_typed(change.path)}"


def _state(status: AgentStatus) -> str:
    if not status.is_installed:
        return "not installed" if is_in_use(status.agent) else "not found on this computer"
    return (
        "installed, but may be skipped" if status.problems else f"installed, {_last_call(status)}"
    )


def _last_call(status: AgentStatus) -> str:
    at = status.last_call_at
    return f"last called {local_time(at, '%b %d, %H:%M')}" if at else "not called yet"


def _problems(status: AgentStatus) -> list[str]:
    outdated = "The hooks are incomplete, or name another Tallow. Install them again."
    return [outdated if problem == OUTDATED else problem for problem in status.problems]


def _titles(agents: Sequence[Profile]) -> str:
    return listing([agent.title for agent in agents])


def _as_typed(path: Path) -> str:
    home = Path.home()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
