"""Check the hooks that warn and stop the user's own sessions."""

from collections.abc import Iterator
from pathlib import Path

from tallow.hooks.install import hookable_agents
from tallow.hooks.status import agent_statuses, mismatch
from tallow.onboarding.check import Check

_NAME = "agent hooks"


def agent_hook_checks(root: Path) -> Iterator[Check]:
    """Yield no error, since a run needs none of this."""
    statuses = agent_statuses(hookable_agents(), root)
    for each in statuses:
        if each.problems:
            yield Check(_NAME, "warning", f"{each.agent.title}: {' '.join(each.problems)}")
        elif each.is_installed:
            yield Check(_NAME, "ok", f"{each.agent.title}: {each.path}")
    if advice := mismatch(statuses, root):
        yield Check(_NAME, "warning", advice)
