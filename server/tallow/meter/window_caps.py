"""Apply the caps on a subscription's windows, each of which holds back one login of one agent."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

from tallow.agents import profile
from tallow.agents.contract import AgentSettings
from tallow.budget.windows import Login, WindowUse, window_name
from tallow.config.agents import Agent
from tallow.config.models import Settings
from tallow.meter.budget_status import Spender, cap_in_force
from tallow.meter.caps import WINDOW_CAPS, Cap, CapSettings
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import ReachedCap
from tallow.meter.record import write_attention
from tallow.meter.window_status import read_window, since_resume
from tallow.meter.window_uses import save_uses
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.system.text import listing


def window_caps_in_force(store: Store, run_id: str, limits: CapSettings) -> list[Cap]:
    return [cap for cap in WINDOW_CAPS if cap_in_force(store, cap, Spender(run_id), limits)]


def story_agents(settings: Settings) -> list[Agent]:
    """Return the agents that a story run or a sweep may start, the developer first."""
    agents = [
        settings.agent_for("develop"),
        settings.agent_for("repair"),
        settings.agent_for("review") if settings.stories.review else None,
        settings.agent_for("triage"),
        settings.agent.for_fallback(),
    ]
    return [agent for agent in agents if agent]


def login_of(settings: Settings, agent: AgentSettings) -> Login:
    """Return the agent's login. Another command may use another account.

    So may a fallback with other arguments, which are there to get it past a limit.
    """
    usual = next((each for each in story_agents(settings) if each.name == agent.name), agent)
    fallback = settings.agent.for_fallback()
    is_as_the_fallback = fallback and (fallback.name, fallback.args) == (agent.name, agent.args)
    if agent.command == usual.command and (agent.args == usual.args or not is_as_the_fallback):
        return Login(agent.name)
    way = repr((agent.command, agent.args))
    return Login(agent.name, hashlib.sha256(way.encode()).hexdigest()[:12])


def story_logins(settings: Settings) -> list[Login]:
    return [*dict.fromkeys(login_of(settings, agent) for agent in story_agents(settings))]


def lead_login(logins: Sequence[Login]) -> Login | None:
    """Return the login that has to report its windows: the first whose agent can."""
    return next((each for each in logins if profile(each.agent).reports_windows), None)


def reached_window_cap(
    store: Store, run_id: str, login: Login, limits: CapSettings
) -> ReachedCap | None:
    """Return the cap that the login has reached. Of two, it is the one that lasts longer."""
    spender = Spender(run_id, login=login)
    reached = [
        ReachedCap(cap, budget)
        for cap in window_caps_in_force(store, run_id, limits)
        if cap.is_passed(budget := read_window(store, cap, spender, limits))
    ]
    return max(reached, key=lambda each: each.budget.resets_at or 0, default=None)


def note_pause(store: Store, run_id: str, login: Login, reached: ReachedCap) -> None:
    """Record whose window pauses the run, so that a resume and an editor know which to read."""
    journal.append(
        store,
        run_id,
        EventKind.WINDOW_CAP_REACHED,
        "cap reached",
        f"{profile(login.agent).title} is at {reached.cap.setting}.",
        Urgency.ATTENTION,
        agent=login.agent,
        login=login.name,
        limit=reached.cap.setting,
        resets_at=reached.budget.resets_at,
    )


def record_windows(store: Store, run_id: str, login: Login, uses: Sequence[WindowUse]) -> None:
    """Save the readings. Under a cap, a failure to save them raises."""
    caps = window_caps_in_force(store, run_id, settings_in_force(store, run_id).limits)
    with suppress(*() if caps else (OSError,)):
        save_uses(store.directory, login, uses)


def report_missing_windows(
    store: Store, run_id: str, login: Login, reported_minutes: set[int], *, is_lead: bool
) -> None:
    """Say once that an agent has answered without reporting a window that a cap counts.

    If the lead reports none at all, the run then pauses. Any other agent may be paid by the token
    on purpose, and a plan may have only one of the windows.
    """
    agent = profile(login.agent)
    in_force = window_caps_in_force(store, run_id, settings_in_force(store, run_id).limits)
    caps = [cap for cap in in_force if cap.window_minutes not in reported_minutes]
    if not (caps and agent.reports_windows):
        return
    settings, pauses = listing([cap.setting for cap in caps]), is_lead and not reported_minutes
    if reported_minutes:
        cause = (
            f"{agent.title}'s plan reports no limit for the {window_name(caps[0].window_minutes)}"
        )
    else:
        cause = f"{agent.title} reported no subscription, as happens with an API key"
    effect = "cannot be kept to" if pauses else "does not hold it back"
    message, kind = f"{cause}, so {settings} {effect}.", EventKind.WINDOW_UNREPORTED
    with store.write():
        earlier = (since_resume if pauses else journal.alerts)(store, run_id, kind)
        if any(event.message == message for event in earlier):
            return
        # The pause that follows is a notification itself.
        urgency = Urgency.ATTENTION if pauses else Urgency.NOTIFY
        fields = {"agent": login.agent, "pauses": pauses}
        journal.append(store, run_id, kind, "window not reported", message, urgency, **fields)
    write_attention(store, run_id)


def unreported_stop(store: Store, run_id: str, limits: CapSettings) -> str | None:
    """Return why the run may spend no more, if a cap on a window has nothing to read."""
    caps = window_caps_in_force(store, run_id, limits)
    for event in since_resume(store, run_id, EventKind.WINDOW_UNREPORTED) if caps else ():
        if event.fields["pauses"]:
            return (
                f"{event.message} Log it in to its subscription, or set "
                f"{listing([cap.setting for cap in caps])} to 0 in tallow.toml. "
                "Its work is kept; `tallow resume` then goes on."
            )
    return None
