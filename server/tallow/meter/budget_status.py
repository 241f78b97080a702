"""Where a story or a session stands against its cap."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tallow.budget import caps
from tallow.budget.usage import Usage
from tallow.store import runs, sessions
from tallow.store.database import Store
from tallow.store.sessions import Session
from tallow.store.stories import StoredStory

if TYPE_CHECKING:
    from tallow.config.models import Limits


@dataclass(frozen=True)
class BudgetStatus:
    usage: Usage
    cache_read_weight: float
    cap: int
    estimated: bool

    @property
    def weighted(self) -> int:
        return self.usage.weighted(self.cache_read_weight)

    @property
    def is_over(self) -> bool:
        return caps.is_over(self.weighted, self.cap)

    @property
    def is_reached(self) -> bool:
        """The test for stops: with spend equal to the cap, nothing more may be spent."""
        return 0 < self.cap <= self.weighted

    @property
    def headroom(self) -> int | None:
        return caps.headroom(self.weighted, self.cap)

    def plus(self, usage: Usage) -> BudgetStatus:
        return replace(self, usage=self.usage + usage)

    def as_json(self) -> dict[str, int]:
        usage = self.usage
        return {
            "input": usage.input,
            "output": usage.output,
            "cache_read": usage.cache_read,
            "cache_write": usage.cache_write,
            "raw": usage.raw,
            "weighted": self.weighted,
        }

    def __str__(self) -> str:
        cap = f" of {self.cap:,}" if self.cap else ""
        estimate = ", partly estimated" if self.estimated else ""
        return f"{self.weighted:,}{cap} weighted tokens ({self.usage.raw:,} raw{estimate})"


@dataclass(frozen=True)
class StoryLimits:
    max_tokens_per_story: int
    cache_read_weight: float


def story_limits(store: Store, run_id: str) -> StoryLimits:
    """Those in force, read without the settings' models, which are slow to build."""
    limits = json.loads(runs.get(store, run_id).settings_json)["limits"]
    return StoryLimits(limits["max_tokens_per_story"], limits["cache_read_weight"])


def budget_status_of(
    spenders: list[Session], cache_read_weight: float, cap: int = 0
) -> BudgetStatus:
    estimated = any(session.estimated for session in spenders)
    return BudgetStatus(sessions.total_usage(spenders), cache_read_weight, cap, estimated)


def budget_status_of_run(
    store: Store, run_id: str, cache_read_weight: float, cap: int = 0
) -> BudgetStatus:
    usage, estimated = sessions.spent_in_run(store, run_id)
    return BudgetStatus(usage, cache_read_weight, cap, estimated)


def story_budget(store: Store, story: StoredStory, limits: Limits | StoryLimits) -> BudgetStatus:
    """Over all of the story's sessions, in every run."""
    cap = story_cap(story.raised_cap, limits)
    return budget_status_of(sessions.of_story(store, story.id), limits.cache_read_weight, cap)


def story_cap(raised_cap: int | None, limits: Limits | StoryLimits) -> int:
    cap = limits.max_tokens_per_story
    return raised_cap if raised_cap is not None and caps.is_higher(raised_cap, cap) else cap


def session_budget(session: Session, limits: Limits) -> BudgetStatus:
    return budget_status_of([session], limits.cache_read_weight, limits.session_cap)
