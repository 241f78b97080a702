"""`tallow hooks`, which installs, removes or checks the hooks in the user's own agents."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from click import Choice, UsageError

from tallow.agents.hooking import hooks_of
from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import say, say_labelled, styled
from tallow.hooks.install import Change, agents_in_use, hookable_agents, install, remove
from tallow.hooks.status import AgentStatus, agent_statuses, mismatch
from tallow.runs.project import find_project
from tallow.system.errors import TallowError
from tallow.system.text import local_time
from tallow.views.documents import Document

_ACTIONS = Choice(["install", "remove", "status"])


def hooks(
    action: Annotated[
        str, Option("ACTION", "install, remove or status. Default: status.", type=_ACTIONS)
    ] = "status",
    names: Annotated[
        Sequence[str],
        Option("--agent", "claude, codex, gemini or opencode. Default: all.", "NAME", repeats=True),
    ] = (),
    status_line: Annotated[
        bool, Option("--statusline", "Also put Tallow in Claude Code's status line, beside yours.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    if status_line and action != "install":
        raise UsageError("Invalid value: --statusline is for `tallow hooks install`.")
    agents, folder = hookable_agents(names), _folder()
    changes: list[Change] = []
    if action == "install":
        agents = agents if names else agents_in_use()
        changes = install(agents, status_line=status_line)
    elif action == "remove":
        changes = remove(agents)
    changed = {change.agent.name for change in changes if change.is_needed}
    statuses = agent_statuses(agents, folder)
    advice = mismatch(statuses, folder)
    if as_json:
        listed = [_document(each, each.agent.name in changed) for each in statuses]
        print_document({"agents": listed, "advice": advice})
        return
    for each in statuses:
        _describe(each, action, each.agent.name in changed)
    if advice and action != "remove":
        say(advice, "yellow")


def _folder() -> Path:
    try:
        return find_project(Path.cwd()).root
    except TallowError:
        return Path.cwd()


def _describe(status: AgentStatus, action: str, has_changed: bool) -> None:
    what = "Hooks and the status line" if status.has_status_line else "Hooks"
    if not status.is_installed:
        line = f"Removed from {status.path}." if has_changed else "No hooks are installed."
    elif has_changed:
        line = f"{what} were written to {status.path}."
        line += "" if status.problems else f" {hooks_of(status.agent.name).next_step}"
    elif action == "install":
        line = f"{what} were already in {status.path}."
    else:
        when = f"Last called {local_time(at)}" if (at := status.last_call_at) else "Not called yet"
        line = f"{what} are in {status.path}. {when}."
    problems = [(f"\n{problem}", "yellow") for problem in status.problems]
    say_labelled(styled((f"{status.agent.title:<13}", "bold")), styled(line, *problems))


def _document(status: AgentStatus, has_changed: bool) -> Document:
    return {
        "agent": status.agent.name,
        "path": str(status.path),
        "installed": status.is_installed,
        "statusline": status.has_status_line,
        "changed": has_changed,
        "last_call_at": status.last_call_at,
        "problems": [*status.problems],
    }
