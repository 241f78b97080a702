"""Check a run against the caps on a subscription's windows, before it starts or is resumed."""

from tallow.agents import cli_profiles, profile
from tallow.budget.windows import Login
from tallow.config.agents import AgentOverride
from tallow.config.models import Settings
from tallow.meter.caps import WINDOW_CAPS
from tallow.meter.readings import CapError
from tallow.meter.window_caps import (
    lead_login,
    login_of,
    reached_window_cap,
    story_logins,
    window_caps_in_force,
)
from tallow.meter.window_status import pausing_login
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, State
from tallow.system.errors import RefusedError
from tallow.system.text import listing


def run_logins(kind: RunKind, settings: Settings) -> list[Login]:
    """Return the logins of the agents that the run may start, its main one first."""
    if kind != RunKind.NIGHT:
        return story_logins(settings)
    from tallow.models.choose import night_logins

    return [*dict.fromkeys(night_logins(settings).values())]


def refuse_a_cap_on_nothing(store: Store, kind: RunKind, run_id: str, settings: Settings) -> None:
    """Refuse a story run none of whose agents can report a window that a cap counts.

    A night is not refused, since it shares its limits with stories and often has another model.
    """
    caps = window_caps_in_force(store, run_id, settings.limits)
    if caps and kind != RunKind.NIGHT and not lead_login(story_logins(settings)):
        able = listing([each.title for each in cli_profiles() if each.reports_windows])
        raise RefusedError(
            f"{listing([cap.setting for cap in caps])} cannot be kept to, since only {able} report "
            "a subscription's use. Set it to 0 in tallow.toml, and use a token or dollar cap."
        )


def refuse_a_full_window(store: Store, kind: RunKind, settings: Settings) -> None:
    """Refuse a new run that would pause before its first session."""
    if not window_caps_in_force(store, "", settings.limits):
        return
    for login in run_logins(kind, settings)[:1]:
        reached = reached_window_cap(store, "", login, settings.limits)
        if reached and not _has_another_way(store, kind, "", settings):
            raise CapError(
                "", reached, "Raise it, or set resume_at_reset = true to have a run wait."
            )


def may_resume_past_its_window(store: Store, run: Run, settings: Settings) -> bool:
    """Return whether these settings give a run that paused at a window something else to do."""
    if not (login := pausing_login(store, run.id)):
        return False
    # If it was only the fallback's window, the agent that it stood in for is worth another try.
    agent = settings.agent.model_copy(update={"fallback": AgentOverride()})
    is_needed = login in run_logins(run.kind, settings.model_copy(update={"agent": agent}))
    return not is_needed or _has_another_way(store, run.kind, run.id, settings)


def has_paused_at_a_window(store: Store, run: Run) -> bool:
    return run.state is State.PAUSED and pausing_login(store, run.id) is not None


def uncapped_agents(kind: RunKind, settings: Settings) -> list[str]:
    """Return a warning for each agent of the run that the caps on windows can never hold back."""
    if not (caps := [cap.setting for cap in WINDOW_CAPS if cap.amount(settings.limits)]):
        return []
    agents = dict.fromkeys(profile(login.agent) for login in run_logins(kind, settings))
    return [
        f"{each.title} reports no subscription's use, so {listing(caps)} does not hold it back."
        for each in agents
        if not each.reports_windows
    ]


def _has_another_way(store: Store, kind: RunKind, run_id: str, settings: Settings) -> bool:
    """Return whether the run could wait for the reset, or turn to its fallback."""
    if settings.limits.resume_at_reset:
        return True
    if kind.lane != RunKind.STORIES or not (fallback := settings.agent.for_fallback()):
        return False
    return not reached_window_cap(store, run_id, login_of(settings, fallback), settings.limits)
