"""The table of caps. Whatever checks, shows or raises a cap reads its row here."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Protocol

from tallow.budget.caps import Reading
from tallow.budget.units import DOLLARS, PERCENT, TOKENS, Unit
from tallow.meter.windows import FIVE_HOURS, WEEK
from tallow.store.journal import EventKind


class Per(Enum):
    """What a cap's spend is summed over."""

    STORY = auto()
    SESSION = auto()
    NIGHT = auto()
    RUN = auto()
    DAY = auto()
    """Today, in Tallow's runs."""
    OWN_DAY = auto()
    """Today, in the user's own sessions."""
    WHOLE_DAY = auto()
    """Today, in both."""
    WINDOW = auto()
    """A subscription's window, which its provider sums."""


class Effect(Enum):
    """What happens past a cap."""

    WARN = auto()
    """One warning is given. If the cap's mode is "enforce", the session is also ended."""
    SKIP_STEPS = auto()
    """One warning is given, and the night skips the steps that have not started."""
    PAUSE = auto()
    """The run's sessions are ended, and it pauses. These are the hard caps."""


class CapSettings(Protocol):
    """The `[limits]` table. Each cap and each mode is the attribute that its row names."""

    @property
    def cache_read_weight(self) -> float: ...


@dataclass(frozen=True)
class Cap:
    setting: str
    scope: Per
    unit: Unit
    effect: Effect
    kind: EventKind
    """The kind of the journal event that announces the cap, which also names its latch."""
    title: str = "run paused"
    mode_setting: str = ""
    advice: str = ""
    """What a warning says after the figures."""
    enforced_advice: str = ""
    is_for_own_sessions: bool = False
    """Whether it counts the sessions that the user runs by hand, and so is no cap of a run."""
    table: str = "limits"
    window_minutes: int = 0

    @property
    def dotted_name(self) -> str:
        return f"{self.table}.{self.setting}"

    def mode(self, limits: CapSettings) -> str:
        return getattr(limits, self.mode_setting, "warn")

    def amount(self, limits: CapSettings) -> float:
        """Return the cap as the settings give it, in its unit. 0 is no limit."""
        return 0 if self.mode(limits) == "off" else getattr(limits, self.setting)

    def is_passed(self, budget: Reading) -> bool:
        return budget.is_over if self.effect is Effect.WARN else budget.is_reached

    def figures(self, budget: Reading, stage: str = "") -> str:
        is_one_stage = stage and self.scope is Per.SESSION
        return f"{budget} in one {stage} session" if is_one_stage else str(budget)

    def warning(self, budget: Reading, limits: CapSettings, stage: str = "") -> str:
        advice = self.enforced_advice if self.mode(limits) == "enforce" else self.advice
        return f"{self.figures(budget, stage)}; {advice}"


STORY_CAP = Cap(
    "max_tokens_per_story",
    Per.STORY,
    TOKENS,
    Effect.WARN,
    EventKind.STORY_BUDGET_EXCEEDED,
    title="story token budget exceeded",
    mode_setting="story_budget_mode",
    advice="advisory: story continues. For a hard stop, set max_tokens_per_run.",
    enforced_advice='story_budget_mode is "enforce": the agent has session_budget_grace_s to '
    "wrap up, and an unfinished story is deferred. To go on, raise max_tokens_per_story.",
)
SESSION_CAP = Cap(
    "max_tokens_per_session",
    Per.SESSION,
    TOKENS,
    Effect.WARN,
    EventKind.SESSION_BUDGET_EXCEEDED,
    title="session token budget exceeded",
    mode_setting="session_budget_mode",
    advice="the session continues",
    enforced_advice="the session is being ended",
)
NIGHT_CAP = Cap(
    "max_tokens_per_night",
    Per.NIGHT,
    TOKENS,
    Effect.SKIP_STEPS,
    EventKind.NIGHT_BUDGET_REACHED,
    title="night token budget reached",
    advice="steps that do not fit in max_tokens_per_night are skipped",
)
RUN_CAP = Cap("max_tokens_per_run", Per.RUN, TOKENS, Effect.PAUSE, EventKind.RUN_PAUSED)
DAY_CAP = Cap("max_tokens_per_day", Per.DAY, TOKENS, Effect.PAUSE, EventKind.RUN_PAUSED)
RUN_DOLLAR_CAP = Cap("max_usd_per_run", Per.RUN, DOLLARS, Effect.PAUSE, EventKind.RUN_PAUSED)
WEEK_CAP = Cap(
    "max_percent_of_week",
    Per.WINDOW,
    PERCENT,
    Effect.PAUSE,
    EventKind.RUN_PAUSED,
    window_minutes=WEEK,
)
_NOT_OURS = "Tallow did not start it, and will not stop it."
_OWN_DAY_CAP = Cap(
    "max_tokens_per_day",
    Per.OWN_DAY,
    TOKENS,
    Effect.WARN,
    EventKind.DAY_BUDGET_EXCEEDED,
    title="day budget reached",
    is_for_own_sessions=True,
    table="usage",
)
_WHOLE_DAY_CAP = replace(
    _OWN_DAY_CAP,
    scope=Per.WHOLE_DAY,
    title="day cap passed",
    advice="It stops only Tallow's runs. For your own sessions, set a budget under [usage].",
    table="limits",
)

CAPS = (
    STORY_CAP,
    SESSION_CAP,
    NIGHT_CAP,
    RUN_CAP,
    DAY_CAP,
    RUN_DOLLAR_CAP,
    Cap("max_usd_per_day", Per.DAY, DOLLARS, Effect.PAUSE, EventKind.RUN_PAUSED),
    WEEK_CAP,
    replace(WEEK_CAP, setting="max_percent_of_five_hours", window_minutes=FIVE_HOURS),
    replace(SESSION_CAP, is_for_own_sessions=True, advice=_NOT_OURS, enforced_advice=_NOT_OURS),
    _OWN_DAY_CAP,
    replace(_OWN_DAY_CAP, setting="max_usd_per_day", unit=DOLLARS),
    _WHOLE_DAY_CAP,
    replace(_WHOLE_DAY_CAP, setting="max_usd_per_day", unit=DOLLARS),
)
"""Every cap, in the order that they are checked and listed."""

OWN_SESSION_CAPS = tuple(c for c in CAPS if c.is_for_own_sessions and c.scope is Per.SESSION)
OWN_DAY_CAPS = tuple(cap for cap in CAPS if cap.scope is Per.OWN_DAY)
WHOLE_DAY_CAPS = tuple(cap for cap in CAPS if cap.scope is Per.WHOLE_DAY)
_OF_RUNS = tuple(cap for cap in CAPS if not cap.is_for_own_sessions)
CAPS_BY_SETTING = {cap.setting: cap for cap in _OF_RUNS}
"""The caps that `tallow budget` lists and raises, by setting."""
WARNING_CAPS: dict[str, Cap] = {cap.kind: cap for cap in _OF_RUNS if cap.effect is Effect.WARN}
"""The caps that warn on a story's line, by journal kind."""
HARD_CAPS = tuple(cap for cap in _OF_RUNS if cap.effect is Effect.PAUSE)
WINDOW_CAPS = tuple(cap for cap in HARD_CAPS if cap.scope is Per.WINDOW)
DOLLAR_CAPS = tuple(cap for cap in HARD_CAPS if cap.unit is DOLLARS)
