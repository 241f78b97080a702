"""Notifications: events that one editor shows, once."""

from dataclasses import dataclass

from tallow.budget.caps import roomier_cap
from tallow.meter.standing import SESSION_EXCEEDED, STORY_EXCEEDED
from tallow.runs.caps import STORY_CAP
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import Event
from tallow.store.runs import State
from tallow.views.numbers import short_count
from tallow.views.status_bar import Severity


@dataclass(frozen=True)
class Action:
    """A button: a command of the language server, and its argument."""

    title: str
    command: str
    argument: dict[str, object]


@dataclass(frozen=True)
class Notice:
    text: str
    severity: Severity
    actions: list[Action]


def claim_notices(store: Store, project: Project) -> list[Notice]:
    """The caller must show these, since nobody will be given them again."""
    return [_notice(store, event) for event in journal.claim_notifications(store, project.id)]


def opening_notices(store: Store, run_id: str) -> list[Notice]:
    """For whoever started or resumed the run: what it was warned of as it did so."""
    notices: list[Notice] = []
    for event in journal.of_run(store, run_id):
        if event.kind == "run-resume":
            notices.clear()
        elif event.kind == "warning":
            notices.append(Notice(event.message, "warning", []))
        elif event.kind == "settings-changed":
            notices.append(Notice(event.text, "info", []))
    return notices


def raise_action(kind: str, story_key: str, spent_tokens: int, cap_tokens: int) -> Action:
    tokens = roomier_cap(spent_tokens, cap_tokens)
    argument: dict[str, object] = (
        {"limit": STORY_CAP, "tokens": tokens, "story": story_key}
        if kind == STORY_EXCEEDED
        else {"limit": "max_tokens_per_session", "tokens": tokens}
    )
    return Action(f"Raise cap to {short_count(tokens)}", "tallow.raiseBudget", argument)


def _notice(store: Store, event: Event) -> Notice:
    state, actions = observe(store, event.run_id).state, []
    if state is State.RUNNING:
        actions.append(Action("Stop run", "tallow.stop", {"run": event.run_id}))
    if event.kind in (STORY_EXCEEDED, SESSION_EXCEEDED):
        facts = event.fields
        actions.append(raise_action(event.kind, facts["story"], facts["weighted"], facts["budget"]))
    elif state in (State.PAUSED, State.FAILED):
        actions.append(Action("Resume", "tallow.resume", {"run": event.run_id}))
    return Notice(event.text, "error" if event.kind == "run-failed" else "warning", actions)
