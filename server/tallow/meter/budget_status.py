"""Measure spend against a cap. The settings' models are slow to load, so this does without them."""

from typing import NamedTuple

from tallow.budget.caps import BudgetStatus, is_higher
from tallow.budget.usage import ModelUsage
from tallow.budget.windows import Login
from tallow.meter import unrecorded
from tallow.meter.caps import NIGHT_CAP, STORY_CAP, Cap, CapSettings, Effect, Per
from tallow.meter.stored_settings import stored_settings
from tallow.meter.unrecorded import Includes
from tallow.store import latches, spend, stories
from tallow.store.database import Store
from tallow.store.sessions import Session
from tallow.store.stories import StoredStory


class Spender(NamedTuple):
    """Who is spending. A cap takes from it the story, session or run that its scope names."""

    run_id: str = ""
    story: StoredStory | None = None
    session_id: str = ""
    stage: str = ""
    project_id: str = ""
    """Whose editor gets a warning."""
    name: str = ""
    """What a warning's title calls the spender."""
    folder: str = ""
    """Where the user's own sessions count toward a day's budget. Empty is everywhere."""
    not_own: tuple[str, ...] = ()
    """The sessions that were indexed as the user's own, and are a run's."""
    login: Login | None = None
    """Whose subscription it spends."""


def spender_of(store: Store, session: Session) -> Spender:
    story = stories.get(store, session.story_id) if session.story_id else None
    name = story.key if story else ""
    return Spender(session.run_id, story, session.id, session.stage, session.project_id, name)


def measure(
    store: Store, cap: Cap, spender: Spender, limits: CapSettings, *, with_unrecorded: bool = False
) -> BudgetStatus:
    """Return the spend against a token cap. A hard cap always counts what is not yet stored."""
    _, scope, includes = _counted(store, cap, spender)
    stored = spend.total(store, scope)
    usage = stored.usage
    if with_unrecorded or cap.effect is Effect.PAUSE:
        usage = sum((each.usage for each in unrecorded.by_model(store, includes)), usage)
    cap_tokens = int(cap_in_force(store, cap, spender, limits))
    return BudgetStatus(usage, limits.cache_read_weight, cap_tokens, bool(stored.estimated))


def usage_by_price(store: Store, cap: Cap, spender: Spender) -> list[ModelUsage]:
    """Return all that a dollar cap counts, stored or not, split so that it can be priced."""
    _, scope, includes = _counted(store, cap, spender)
    grouping = spend.BY_PRICE if scope.condition_on_totals else spend.BY_MODEL
    stored = [each.model_usage for each in spend.query(store, scope, grouping)]
    rates = {each.model: each.quoted_rate for each in stored}
    lacking = unrecorded.by_model(store, includes)
    return stored + [each._replace(quoted_rate=rates.get(each.model)) for each in lacking]


def cap_in_force(store: Store, cap: Cap, spender: Spender, limits: CapSettings) -> float:
    """Return the cap's setting, or what a person put in its place for this story, run or day."""
    if cap.scope is Per.STORY:
        return story_cap(spender.story.raised_cap if spender.story else None, cap.amount(limits))
    return latches.raised_cap(store, subject(store, cap, spender), cap.setting, cap.amount(limits))


def set_cap_for_now(store: Store, cap: Cap, run_id: str, limits: CapSettings, value: float) -> None:
    """Replace the cap for this run alone or, if it is a day's cap, for today alone."""
    name = subject(store, cap, Spender(run_id))
    latches.raise_cap(store, name, cap.setting, instead_of=cap.amount(limits), cap=value)


def subject(store: Store, cap: Cap, spender: Spender) -> str:
    """Return the name under which this spender's latch and raised cap are stored."""
    return _counted(store, cap, spender)[0]


def _counted(store: Store, cap: Cap, spender: Spender) -> tuple[str, spend.Scope, Includes]:
    """Return the cap's subject, and which stored and which unrecorded requests it counts."""
    run_id, session_id = spender.run_id, spender.session_id
    match cap.scope:
        case Per.STORY:
            story_id = spender.story.id if spender.story else 0
            return str(story_id), spend.of_story(story_id), lambda each: each.story_id == story_id
        case Per.SESSION:
            return session_id, spend.of_session(session_id), lambda each: each.id == session_id
        case Per.NIGHT | Per.RUN | Per.WINDOW:
            return run_id, spend.of_run(run_id), lambda each: each.run_id == run_id
        case Per.DAY:
            day = spend.today(store)
            return day.isoformat(), spend.of_day(day), lambda _: True
        case Per.WHOLE_DAY:
            day = spend.today(store)
            return day.isoformat(), spend.of_whole_day(day), lambda _: True
        case Per.OWN_DAY:
            day = spend.today(store)
            scope = spend.of_own_sessions(day, spender.folder, spender.not_own)
            return f"{day} own {spender.folder}", scope, lambda _: False


def story_budget(store: Store, story: StoredStory, limits: CapSettings) -> BudgetStatus:
    """Return what all of the story's sessions, in every run, have spent against its cap."""
    return measure(store, STORY_CAP, Spender(story=story), limits)


def story_cap(raised_cap: int | None, setting: float) -> int:
    """Return the higher of the setting and the cap that was raised for one story."""
    cap = int(setting)
    return raised_cap if raised_cap is not None and is_higher(raised_cap, cap) else cap


def night_budget(store: Store, run_id: str) -> BudgetStatus:
    return measure(store, NIGHT_CAP, Spender(run_id), stored_limits(store, run_id))


def budget_status_of(session: Session, cache_read_weight: float) -> BudgetStatus:
    """Return what the session has spent, with no cap."""
    is_unknown = session.incomplete and not session.usage.raw
    return BudgetStatus(session.usage, cache_read_weight, 0, session.estimated or is_unknown)


def budget_status_of_run(store: Store, run_id: str, cache_read_weight: float) -> BudgetStatus:
    """Return what the run has spent, with no cap."""
    spent = spend.total(store, spend.of_run(run_id))
    return BudgetStatus(spent.usage, cache_read_weight, 0, bool(spent.estimated))


def stored_limits(store: Store, run_id: str) -> CapSettings:
    """Return the limits that the run obeys, as plain values."""
    return stored_settings(store, run_id).limits
