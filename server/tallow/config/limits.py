"""The [limits] table: caps, attempts and timeouts."""

from typing import Literal

from pydantic import Field, StrictBool

from tallow.budget.usage import DEFAULT_CACHE_READ_WEIGHT
from tallow.config.values import (
    Amount,
    Cap,
    Count,
    DollarCap,
    PercentCap,
    Table,
)


class Limits(Table):
    max_tokens_per_story: Cap = Field(
        default=2_000_000,
        title="Story cap",
        description="Weighted tokens over all of a story's sessions. Advisory unless "
        'story_budget_mode is "enforce": past it Tallow warns once and the story continues. For a '
        "hard stop, set max_tokens_per_run or max_tokens_per_day. 0 is no limit.",
    )
    story_budget_mode: Literal["warn", "enforce"] = Field(
        default="warn",
        title="Story cap mode",
        description='Past the story cap, "warn" warns once. "enforce" also asks the agent to wrap '
        "up, ends it after session_budget_grace_s, defers the story and goes on to the next.",
    )
    max_tokens_per_session: Cap = Field(
        default=4_000_000,
        title="Session cap",
        description="Weighted tokens in one agent session, checked after each model request. "
        "session_budget_mode says what happens past it. 0 is no limit.",
    )
    session_budget_mode: Literal["off", "warn", "enforce"] = Field(
        default="warn",
        title="Session cap mode",
        description='Past the session cap, "off" only counts, "warn" warns once, and "enforce" '
        "asks the agent to wrap up, then ends the session, which uses an attempt.",
    )
    session_budget_grace_s: Amount = Field(
        default=240,
        title="Time to wrap up",
        description="Seconds that a session may go on spending past its own cap or its story's, "
        'in "enforce" mode. 0 ends it at once.',
    )
    max_tokens_per_night: Cap = Field(
        default=400_000,
        title="Night cap",
        description="Weighted tokens in one night. Once it is reached, the steps that have not "
        "started are skipped. 0 is no limit.",
    )
    night_budget_mode: Literal["step", "strict"] = Field(
        default="step",
        title="Night cap mode",
        description='With "step", a step that has started finishes, so a night can end one step '
        'over its cap. "strict" reserves for each call first, and never goes over.',
    )
    max_tokens_per_run: Cap = Field(
        default=0,
        title="Run cap",
        description="A hard stop. Once a run has spent this many weighted tokens its sessions are "
        "ended and it pauses, with its work kept. Requests in flight pass it. 0 is no limit.",
    )
    max_tokens_per_day: Cap = Field(
        default=0,
        title="Day cap",
        description="The same hard stop, over all of Tallow's runs since local midnight. "
        "0 is no limit.",
    )
    max_usd_per_run: DollarCap = Field(
        default=0,
        title="Run cap in dollars",
        description="The same hard stop for a run, at list prices. A run whose model has no price "
        "is refused. 0 is no limit.",
    )
    max_usd_per_day: DollarCap = Field(
        default=0,
        title="Day cap in dollars",
        description="The same over all of Tallow's runs since local midnight. 0 is no limit.",
    )
    max_percent_of_week: PercentCap = Field(
        default=0,
        title="Share of the week",
        description="The run pauses once this percentage of a Claude Code or Codex subscription's "
        "week is used, by Tallow or by you. A request or two pass it. 0 is no limit.",
    )
    max_percent_of_five_hours: PercentCap = Field(
        default=0,
        title="Share of five hours",
        description="The same for the subscription's five-hour window. 0 is no limit.",
    )
    cache_read_weight: Amount = Field(
        default=DEFAULT_CACHE_READ_WEIGHT,
        le=1,
        title="Cache read weight",
        description="What a cached input token counts toward every cap, from 0 to 1. "
        "With 1, the caps count raw tokens.",
    )
    max_dev_attempts: Count = Field(
        default=2,
        ge=1,
        title="Attempts",
        description="A story is deferred after this many failed develop or repair sessions.",
    )
    max_review_cycles: Count = Field(
        default=3,
        ge=1,
        title="Review cycles",
        description="A story is deferred after this many reviews that did not approve it.",
    )
    max_deferrals_in_a_row: Cap = Field(
        default=0,
        title="Deferrals in a row",
        description="The run pauses after this many deferred stories with none done between them. "
        "It pauses sooner if the checks were failing before the run and its first story does not "
        "mend them. 0 turns both off.",
    )
    max_repeated_failures: Cap = Field(
        default=0,
        title="Repeated failures",
        description="A session is ended, which uses an attempt, when its agent has made the same "
        "failing tool call this many times in a row. 0 is no limit.",
    )
    session_timeout_min: Amount = Field(
        default=90,
        title="Session timeout",
        description="Minutes after which a session is ended, which uses an attempt. Time that the "
        "machine slept is not counted. 0 is no limit.",
    )
    stall_timeout_min: Amount = Field(
        default=15,
        title="Stall timeout",
        description="Minutes of silence after which a session is ended. That uses an attempt, or "
        "pauses the run if the agent never made a request. 0 is no limit.",
    )
    resume_at_reset: StrictBool = Field(
        default=False,
        title="Wait for the reset",
        description="At a provider's usage limit, or a cap on a subscription's window, wait until "
        "it resets and go on, if the provider says when. Otherwise the run pauses.",
    )
    max_reset_wait_min: Amount = Field(
        default=0,
        title="Longest wait",
        description="With resume_at_reset, the run pauses instead of waiting for a reset that is "
        "more than this many minutes away. 0 is no limit.",
    )
    stay_awake: StrictBool = Field(
        default=True,
        title="Stay awake",
        description="Keep the machine from going to sleep by itself while a run is live.",
    )
