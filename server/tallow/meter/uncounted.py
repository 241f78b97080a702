"""Spend that an agent does not report: a warning, or under a hard cap a reason to pause."""

from tallow.agents import profile
from tallow.agents.uncounted import MOST_UNCOUNTED_STEPS, Uncounted
from tallow.budget.usage import Usage
from tallow.meter.budget_status import Spender, cap_in_force
from tallow.meter.caps import HARD_CAPS, WARNING_CAPS, WINDOW_CAPS
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import write_attention
from tallow.store import journal, runs, sessions
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.system.text import listing

# Gemini CLI's side requests are never logged, so a small difference is routine.
_NOTABLE_SHARE = 0.1


def hard_caps_in_force(store: Store, run_id: str) -> list[str]:
    """Return the settings of the caps that need usage, and end this run's sessions."""
    limits = settings_in_force(store, run_id).limits
    counting = (cap for cap in HARD_CAPS if cap not in WINDOW_CAPS)
    caps = [cap for cap in counting if cap_in_force(store, cap, Spender(run_id), limits)]
    if not runs.get(store, run_id).is_night:
        enforced = (cap for cap in WARNING_CAPS.values() if cap.mode(limits) == "enforce")
        caps += (cap for cap in enforced if cap.amount(limits))
    return [cap.setting for cap in caps]


def report_uncounted(
    store: Store, run_id: str, uncounted: Uncounted, *, was_ended: bool = False
) -> None:
    """Warn once in a run. Under a hard cap it is once for each resume, and the run then pauses."""
    with store.write():
        caps = hard_caps_in_force(store, run_id)
        earlier = _reports(store, run_id)
        if caps and uncounted.pauses:
            earlier = _since_resume(store, run_id, earlier)
        if any(event.fields["agent"] == uncounted.agent for event in earlier):
            return
        effect = "The figures are estimated, and may be far too low."
        if caps and not uncounted.pauses:
            effect = (
                f"Only a guess from the length of its prompt and reply counts toward "
                f"{listing(caps)}, so the bill may be far higher. "
                "Have it print a usage line for each request."
            )
        journal.append(
            store,
            run_id,
            EventKind.SPEND_UNCOUNTED,
            "spend not counted",
            f"{uncounted} {effect}",
            # The pause that follows is a notification itself.
            Urgency.ATTENTION if was_ended else Urgency.NOTIFY,
            agent=uncounted.agent,
            version=uncounted.version,
        )
    write_attention(store, run_id)


def uncounted_stop(store: Store, run_id: str) -> str | None:
    """Return why the run may spend no more, if it has spent uncounted under a hard cap."""
    reports = [event for event in _reports(store, run_id) if _uncounted(event).pauses]
    caps = hard_caps_in_force(store, run_id) if reports else []
    if not (caps and _since_resume(store, run_id, reports)):
        return None
    uncounted = _uncounted(reports[-1])
    agent = profile(uncounted.agent)
    advice = "Check that its provider sends usage"
    if uncounted.version not in agent.tried_versions:
        advice += f", or install {agent.npm_package}@{agent.tried_versions[-1]}, which was tried"
    again = f" That has happened {len(reports)} times in this run." if reports[1:] else ""
    return (
        f"{uncounted}{again} Tallow cannot keep to {listing(caps)}. {advice}; or set "
        f"{listing(caps)} to 0 in tallow.toml to go on uncounted. "
        f"With nothing changed, each resume pays for about {MOST_UNCOUNTED_STEPS} more requests "
        "that are not counted, and pauses again."
    )


def warn_of_resuming(store: Store, run_id: str) -> None:
    """Say what a resume may cost, if the agent has spent uncounted and a hard cap is still set."""
    reports = [event for event in _reports(store, run_id) if _uncounted(event).pauses]
    if reports and hard_caps_in_force(store, run_id):
        message = (
            f"Earlier in this run, {_uncounted(reports[-1])} If that is still so, about "
            f"{MOST_UNCOUNTED_STEPS} more requests go uncounted before the run pauses again."
        )
        journal.append(store, run_id, EventKind.WARNING, "warning", message)


def report_unlogged(store: Store, session_id: str, usage: Usage) -> None:
    """Say that the agent's closing totals were higher than the requests in its logs."""
    session = sessions.get(store, session_id)
    is_notable = usage.raw > _NOTABLE_SHARE * session.usage.raw
    journal.append(
        store,
        session.run_id,
        EventKind.USAGE_UNLOGGED,
        "the agent's totals differ from its log",
        f"{profile(session.agent).title} reported {usage.raw:,} raw tokens more than it had "
        "logged. They count now, but no cap saw them while it ran.",
        Urgency.ATTENTION if is_notable else Urgency.ROUTINE,
        session=session_id,
        total=usage.raw,
    )
    write_attention(store, session.run_id)


def _reports(store: Store, run_id: str) -> list[Event]:
    return journal.alerts(store, run_id, EventKind.SPEND_UNCOUNTED)


def _uncounted(event: Event) -> Uncounted:
    return Uncounted(event.fields["agent"], event.fields["version"])


def _since_resume(store: Store, run_id: str, events: list[Event]) -> list[Event]:
    resumes = journal.of_kinds(store, run_id, (EventKind.RUN_RESUME,))
    return [event for event in events if not resumes or event.id > resumes[-1].id]
