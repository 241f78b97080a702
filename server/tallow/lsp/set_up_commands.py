"""The editor's commands for what stays set up: the backlog, daily jobs, hooks, the day's budget."""

from collections.abc import Sequence

from tallow.lsp import backlog_commands, day_commands, hook_commands, schedule_commands
from tallow.lsp.context import Abilities, Notification, Result
from tallow.lsp.window import Window
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.views.buttons import ChooseBacklog, ManageHooks, ScheduleJob, SetUpAction


def carry_out(
    store: Store, project: Project, action: SetUpAction, able: Abilities, window: Window
) -> Sequence[Result]:
    if isinstance(action, ScheduleJob):
        results = schedule_commands.carry_out(store, project, action)
    elif isinstance(action, ManageHooks):
        results = hook_commands.carry_out(project, action, window)
    elif isinstance(action, ChooseBacklog):
        results = backlog_commands.carry_out(project, action, window)
    else:
        results = day_commands.carry_out(store, project, action, window)
    # These change files that the server does not watch.
    return [*results, Notification("tallow/changed", {})] if able.cockpit else results
