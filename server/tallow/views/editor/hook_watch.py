"""Notice when one of the user's live sessions spends without calling Tallow's hooks."""

import time
from collections.abc import Sequence

from tallow.agents import profile
from tallow.hooks import calls
from tallow.hooks.receipts import installed_agents
from tallow.meter.own_sessions import LiveSession
from tallow.system.places import data_dir
from tallow.views.buttons import Button, ManageHooks
from tallow.views.editor.notices import Notice


def skipping_agents(live: Sequence[LiveSession]) -> list[str]:
    """Return the agents with a session that has spent since they got the hooks, and called none."""
    installed = installed_agents() if live else {}
    return sorted(
        {
            session.agent
            for session in (each.session for each in live)
            if session.latest_at > installed.get(session.agent, float("inf"))
            and not calls.has_called(session.agent, session.agents_id)
        }
    )


def claim_skip_notices(live: Sequence[LiveSession]) -> list[Notice]:
    """Return a notice for each such agent, at most once a day in all windows together."""
    return [
        Notice(
            f"A {profile(agent).title} session is spending without calling Tallow's hooks, "
            "so the day's budget can neither warn nor stop it there.",
            "warning",
            [Button("Show why", ManageHooks(agents=[agent]))],
        )
        for agent in skipping_agents(live)
        if _claim(agent)
    ]


def _claim(agent: str) -> bool:
    folder, name = data_dir() / "hooks", f"{agent}.told-{time.strftime('%F')}"
    try:
        (folder / name).touch(exist_ok=False)
        for earlier in folder.glob(f"{agent}.told-*"):
            if earlier.name < name:
                earlier.unlink(missing_ok=True)
    except OSError:
        return False
    return True
