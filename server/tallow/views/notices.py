"""Notifications: events that one editor shows, once."""

from dataclasses import dataclass
from pathlib import Path

from tallow.budget.caps import roomier_cap
from tallow.meter.budget_status import BudgetStatus, session_budget, story_budget
from tallow.meter.in_force import settings_in_force
from tallow.runs.caps import STORY_CAP
from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.store import journal, proposals, questions, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.questions import Question
from tallow.store.runs import Run, State
from tallow.views.cap_stops import CapStop, cap_stops
from tallow.views.numbers import short_count
from tallow.views.project_files import ProjectFiles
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
    opens: Path | None = None


UNDO = Action("Undo", "tallow.undo", {})


def claim_notices(store: Store, project: Project) -> list[Notice]:
    """The caller must show these, since nobody will be given them again."""
    events = journal.claim_notifications(store, project.id)
    return [notice for event in events if (notice := _notice(store, event))]


def opening_notices(store: Store, run_id: str) -> list[Notice]:
    """For whoever started or resumed the run: what it was warned of as it did so."""
    notices: list[Notice] = []
    for event in journal.of_run(store, run_id):
        if event.kind == EventKind.RUN_RESUME:
            notices.clear()
        elif event.kind == EventKind.WARNING:
            notices.append(Notice(event.message, "warning", []))
        elif event.kind == EventKind.SETTINGS_CHANGED:
            notices.append(Notice(event.text, "info", []))
    return notices


def resume_offers(latest: list[Run]) -> list[Notice]:
    """For an editor that has just opened. A worker's death leaves no event to claim."""
    return [
        Notice(
            f"Tallow's last {'night' if run.is_night else 'run'} was interrupted. {run.reason}",
            "warning",
            [Action("Resume", "tallow.resume", {"run": run.id})],
        )
        for run in latest
        if run.state is State.INTERRUPTED
    ]


def raise_action(kind: str, story_key: str, spent_tokens: int, cap_tokens: int) -> Action:
    tokens = roomier_cap(spent_tokens, cap_tokens)
    argument: dict[str, object] = (
        {"limit": STORY_CAP, "tokens": tokens, "story": story_key}
        if kind == EventKind.STORY_BUDGET_EXCEEDED
        else {"limit": "max_tokens_per_session", "tokens": tokens}
    )
    return Action(f"Raise cap to {short_count(tokens)}", "tallow.raiseBudget", argument)


def answer_action(question: Question) -> Action:
    return Action("Answer", "tallow.answer", {"story": question.key})


def unanswered(store: Store, run_id: str) -> list[Question]:
    return [question for question in questions.of_run(store, run_id) if question.answer is None]


def go_on_action(stop: CapStop) -> Action:
    argument: dict[str, object] = {"limit": stop.limit, "run": stop.run.id}
    if stop.run.state is State.RUNNING:
        # The step in hand is still spending, so the figure is chosen at the click.
        return Action("Raise cap and go on", "tallow.raiseBudget", argument)
    argument["tokens"] = tokens = roomier_cap(stop.budget.weighted, stop.budget.cap)
    return Action(f"Resume with a cap of {short_count(tokens)}", "tallow.raiseBudget", argument)


def _notice(store: Store, event: Event) -> Notice | None:
    if event.run_id is None:
        return Notice(event.text, "info", [])
    run = observe(store, event.run_id)
    if event.kind == EventKind.PROPOSAL_READY:
        return _proposal_notice(store, run, event)
    if event.kind == EventKind.ADOPTED:
        return Notice(event.text, "info", [UNDO])
    for stop in cap_stops(store, run, settings_in_force(store, run.id).limits):
        if stop.kind == event.kind:
            return Notice(stop.message, "warning", [go_on_action(stop)])
    state, actions = run.state, []
    if state is State.RUNNING:
        actions.append(Action("Stop run", "tallow.stop", {"run": event.run_id}))
    if event.kind in (EventKind.STORY_BUDGET_EXCEEDED, EventKind.SESSION_BUDGET_EXCEEDED):
        if (now := _budget_now(store, run, event)).is_over:
            actions.append(raise_action(event.kind, event.fields["story"], now.weighted, now.cap))
    elif state in (State.PAUSED, State.FAILED):
        actions += map(answer_action, unanswered(store, run.id)[:1])
        actions.append(Action("Resume", "tallow.resume", {"run": event.run_id}))
    opens = (
        waiting_prompts(store, run) if event.kind == EventKind.RUN_PAUSED and run.is_night else None
    )
    return Notice(
        event.text, "error" if event.kind == EventKind.RUN_FAILED else "warning", actions, opens
    )


def _budget_now(store: Store, run: Run, event: Event) -> BudgetStatus:
    """A warning may wait all night for an editor, while its spend and its cap move on."""
    limits = ProjectFiles(run.root).limits_for(store, run)
    session = sessions.get(store, event.fields["session"])
    if event.kind == EventKind.STORY_BUDGET_EXCEEDED and session.story_id:
        return story_budget(store, stories.get(store, session.story_id), limits)
    return session_budget(session, limits)


def _proposal_notice(store: Store, run: Run, event: Event) -> Notice | None:
    if not any(row["run_id"] == run.id for row in proposals.pending(store, run.project_id)):
        return None
    review = Action("Review", "tallow.reviewProposal", {"run": run.id})
    return Notice(event.text, "info", [review, Action("Adopt", "tallow.adopt", {"run": run.id})])


def waiting_prompts(store: Store, run: Run) -> Path | None:
    from tallow.models.handoff import PROMPTS

    path = runs.folder(store, run.id) / PROMPTS
    return path if path.exists() else None
