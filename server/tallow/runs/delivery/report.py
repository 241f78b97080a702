"""The facts of a run's report. They come from the store, and from git only where it lacks them."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Dollars, ModelUsage
from tallow.config.models import Settings
from tallow.meter.budget_status import budget_status_of
from tallow.meter.in_force import settings_in_force
from tallow.meter.prices import dollars
from tallow.meter.readings import reached_hard_cap
from tallow.store import journal, questions, runs, sessions, spend, stories
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind, Urgency
from tallow.store.questions import Question
from tallow.store.runs import Run, State
from tallow.store.sessions import Session
from tallow.store.stories import Phase, Progress
from tallow.stories.flags.model import Change, Flag
from tallow.stories.inspection import change_between
from tallow.stories.job import triage_key
from tallow.stories.workspace import Workspace
from tallow.system.git import Git, GitError
from tallow.system.redact import redact
from tallow.system.text import shortened

Value = TypeVar("Value")

_MAX_SUMMARY_CHARS = 20_000
_STARTS = (EventKind.RUN_START, EventKind.RUN_RESUME)
_ENDS = (EventKind.RUN_PAUSED, EventKind.RUN_STOPPED, EventKind.RUN_FINISHED, EventKind.RUN_FAILED)
_SETTLES = (EventKind.STORY_DONE, EventKind.STORY_DEFERRED)
_RESTS = (*_SETTLES, EventKind.STORY_ESCALATED, EventKind.STORY_CARRIED)
_WORKS = (EventKind.STORY_START, EventKind.SESSION_START, EventKind.VERIFY_PASSED)
_REVIEWS = (EventKind.REVIEW_APPROVED, EventKind.REVIEW_FAILED)
_FAILURES = (EventKind.ATTEMPT_FAILED, EventKind.CHECKS_RED)
_DELIVERIES = (EventKind.PULL_REQUEST, EventKind.PULL_REQUEST_FAILED)
_TOLD_ELSEWHERE = (*_ENDS, *_RESTS, *_DELIVERIES)


@dataclass(frozen=True)
class Cost:
    tokens: BudgetStatus
    dollars: Dollars
    seconds: float
    """The time at work, which leaves out pauses."""

    @property
    def usd(self) -> float | None:
        """The dollars, or None unless all of them are known."""
        is_known = not (self.tokens.is_unknown or self.dollars.unpriced)
        return self.dollars.usd if is_known else None


@dataclass(frozen=True)
class Review:
    approved: bool
    findings: tuple[str, ...]


@dataclass(frozen=True)
class FailedCheck:
    summary: str
    output: str


@dataclass(frozen=True)
class StoryReport:
    key: str
    title: str
    phase: Phase
    reason: str
    commit: str | None
    saved_ref: str | None
    cost: Cost
    """This run's share alone, so that the stories add up to the run."""
    summary: str
    """The agent's closing words."""
    change: Change | None
    """None while the work is in hand, and where neither the journal nor git has it."""
    reviews: tuple[Review, ...]
    failed_attempts: int
    failed_check: FailedCheck | None
    """The last failure, unless the checks have passed since."""
    committed_with: str | None = None
    """The story that finished this one's carried work, and whose row has the change."""
    is_triage: bool = False
    commit_is_gone: bool = False
    is_done_since: bool = False
    """Whether a later run has finished what this one did not."""

    @property
    def flags(self) -> tuple[Flag, ...]:
        return self.change.flags if self.change else ()


@dataclass(frozen=True)
class Alert:
    kind: str
    text: str


@dataclass(frozen=True)
class RunReport:
    run: Run
    folder: Path
    cost: Cost
    stories: tuple[StoryReport, ...]
    questions: tuple[Question, ...]
    """Those that have no answer yet."""
    alerts: tuple[Alert, ...]
    pull_request: str | None
    push_failure: str | None
    """Why the last try at the push or the pull request failed, if it did."""
    is_at_a_cap: bool = False
    """Whether a hard cap has paused the run, whose reason then says how to go on."""
    branch_fate: Literal["merged", "deleted"] | None = None
    """What has become of the run's branch, if it no longer waits to be merged."""


def build_report(store: Store, run: Run, *, root: Path | None = None) -> RunReport:
    """Return the report of a story run or a sweep, without secrets. Its state is that of `run`.

    `root` is where to ask git, if the project may have moved since the run.
    """
    home = Workspace.of(root or run.root, run.options)
    events, settings = journal.of_run(store, run.id), settings_in_force(store, run.id)
    all_sessions, seconds = sessions.of_run(store, run.id), _seconds_at_work(run, events)
    spent = spend.query(store, spend.of_run(run.id), spend.BY_STAGE)
    events_of = _grouped(events, lambda event: event.fields.get("story"))
    sessions_of = _grouped(all_sessions, lambda session: session.story_id)
    spent_by = _grouped(spent, lambda each: each.story)
    begun = {stories.get(store, p.story_id).key: p for p in stories.in_run(store, run.id)}
    carriers = {carried: key for key, p in begun.items() if p.is_settled for carried in p.carries}
    gone = _missing(home.root, [p.commit_id for p in begun.values() if p.commit_id])

    def cost(own: list[Session], usage: list[ModelUsage], key: str | None) -> Cost:
        weight = run.display_weight
        estimated = any(budget_status_of(session, weight).estimated for session in own)
        tokens = BudgetStatus(sessions.total_usage(own), weight, 0, estimated)
        return Cost(tokens, dollars(usage, settings.prices), seconds.get(key, 0))

    def story(key: str, progress: Progress) -> StoryReport:
        own, told = sessions_of[progress.story_id], events_of[key]
        is_done = progress.phase is Phase.DONE
        return StoryReport(
            key=key,
            title=progress.title,
            phase=progress.phase,
            reason=progress.reason,
            commit=progress.commit_id if progress.commit_id != progress.baseline else None,
            saved_ref=progress.saved_ref,
            cost=cost(own, [each.model_usage for each in spent_by[key]], key),
            summary=_closing_words(own),
            change=None if key in carriers else _change(home, settings, progress, told),
            reviews=tuple(_review(event) for event in told if event.kind in _REVIEWS),
            failed_attempts=progress.failed_attempts,
            failed_check=None if is_done else _failed_check(told),
            committed_with=carriers.get(key),
            is_triage=key == triage_key(run.id),
            commit_is_gone=progress.commit_id in gone,
            is_done_since=not is_done
            and stories.last_phase(store, progress.story_id) is Phase.DONE,
        )

    asked = [] if run.state is State.FINISHED else questions.of_run(store, run.id)
    deliveries = [event for event in events if event.kind in _DELIVERIES]
    urls = [event.fields.get("url") for event in deliveries if event.kind == EventKind.PULL_REQUEST]
    has_failed = deliveries and deliveries[-1].kind == EventKind.PULL_REQUEST_FAILED
    report = RunReport(
        run=replace(run, settings_json=""),
        folder=runs.folder(store, run.id),
        cost=cost(all_sessions, [each.model_usage for each in spent], None),
        stories=tuple(story(key, progress) for key, progress in begun.items()),
        questions=tuple(question for question in asked if question.answer is None),
        alerts=_alerts(events),
        pull_request=urls[-1] if urls else None,
        is_at_a_cap=run.state is State.PAUSED and bool(reached_hard_cap(store, run.id, settings)),
        push_failure=deliveries[-1].message if has_failed else None,
        branch_fate=_branch_fate(home.git, run.options.branch, run.options.base),
    )
    return with_texts(report, redact)


def with_texts(value: Value, rewrite: Callable[[str], str]) -> Value:
    """Return a report, or a part of one, with every text in it rewritten."""
    result: Any = value
    if type(value) is str:
        result = rewrite(result)
    elif type(value) is tuple:
        result = tuple(with_texts(each, rewrite) for each in result)
    elif is_dataclass(value) and not isinstance(value, type):
        texts = {f.name: with_texts(getattr(value, f.name), rewrite) for f in fields(value)}
        result = replace(value, **texts)
    return result  # type: ignore[no-any-return]


def _grouped(values: Sequence[Value], key: Callable[[Value], object]) -> dict[object, list[Value]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups


def _seconds_at_work(run: Run, events: list[Event]) -> dict[str | None, float]:
    """Return each story's time at work by its key, and the whole run's under None."""
    seconds: dict[str | None, float] = defaultdict(float)
    at_work: set[str | None] = {None}
    is_running, since = False, run.started_at

    def count_up_to(instant: float) -> None:
        for key in at_work if is_running else ():
            seconds[key] += max(instant - since, 0)

    for event in events:
        key = event.fields.get("story")
        # A person can cause these while no worker is alive.
        is_a_persons = event.kind in (EventKind.ANSWER, EventKind.BUDGET_RAISED)
        if event.kind in _STARTS:
            is_running, since = True, event.ts
        elif (key or event.kind in _ENDS) and not is_a_persons:
            count_up_to(event.ts)
            is_running, since = is_running and event.kind not in _ENDS, event.ts
            if event.kind in _WORKS:
                at_work.add(key)
            elif event.kind in _RESTS:
                at_work.discard(key)
    if run.state is State.RUNNING:
        count_up_to(time.time())
    return seconds


def _missing(root: Path, commits: list[str]) -> set[str]:
    """Return the commits that the repository no longer has, which is all if it is gone itself."""
    try:
        found = Git(root).run("cat-file", "--batch-check", stdin="\n".join([*commits, ""]))
    except GitError:
        return {*commits}
    return {line.split()[0] for line in found.splitlines() if line.endswith(" missing")} & {
        *commits
    }


def _branch_fate(git: Git, branch: str, base: str) -> Literal["merged", "deleted"] | None:
    with suppress(GitError):
        if branch and not git.tip_of(branch):
            return "deleted"
        if branch and git.succeeds("merge-base", "--is-ancestor", branch, base or "HEAD"):
            return "merged"
    return None


def _closing_words(own: list[Session]) -> str:
    replies = (s.reply.strip() for s in reversed(own) if s.stage not in ("review", "triage"))
    return shortened(redact(next(filter(None, replies), "")), _MAX_SUMMARY_CHARS)


def _change(
    home: Workspace, settings: Settings, progress: Progress, told: list[Event]
) -> Change | None:
    stored = [event.fields.get("change") for event in told if event.kind in _SETTLES]
    if stored and stored[-1]:
        return Change.from_json(stored[-1])
    verify = settings.stories.verify
    if progress.commit_id:
        return change_between(home, progress.baseline, progress.commit_id, verify)
    ref = progress.saved_ref
    return change_between(home, f"{ref}^", ref, verify) if ref else None


def _review(event: Event) -> Review:
    if event.kind == EventKind.REVIEW_APPROVED:
        return Review(True, tuple(event.fields.get("findings", ())))
    verdict, *findings = str(event.fields.get("output", event.message)).split("\n- ")
    return Review(False, tuple(findings or [verdict]))


def _failed_check(told: list[Event]) -> FailedCheck | None:
    """Return the last failure that printed something, or else the last of all."""
    failures: list[FailedCheck] = []
    for event in told:
        if event.kind == EventKind.VERIFY_PASSED:
            failures.clear()
        elif event.kind in _FAILURES:
            failures.append(FailedCheck(event.message, event.fields.get("output", "").strip()))
    telling = [each for each in failures if each.output] or failures
    return telling[-1] if telling else None


def _alerts(events: list[Event]) -> tuple[Alert, ...]:
    alerts = (
        Alert(event.kind, event.text)
        for event in events
        if event.urgency > Urgency.ROUTINE and event.kind not in _TOLD_ELSEWHERE
    )
    return tuple(dict.fromkeys(alerts))
