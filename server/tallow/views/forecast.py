"""Put forecasts of spending into words. They are shown only on request, and never notify."""

import time
from dataclasses import dataclass

from tallow.budget import forecast
from tallow.budget.figures import short_count
from tallow.config.limits import Limits
from tallow.store import spend
from tallow.store.database import Store
from tallow.views.run import StoryView

_HISTORY_STORIES = 100
_BURN_SECONDS = 300


@dataclass(frozen=True)
class BacklogForecast:
    story_count: int
    history_count: int
    total: tuple[int, int] | None
    suggested_cap: int | None
    over_cap_count: int

    def lines(self) -> list[str]:
        if self.total is None or self.suggested_cap is None:
            known = f"{self.history_count} of the {forecast.ENOUGH_STORIES} finished stories"
            return [f"Too little history for a forecast: this project has {known} that it takes."]
        low, high = map(short_count, self.total)
        return [
            f"The {self.story_count:,} to do will likely take {low} to {high} weighted tokens "
            f"(80% range, from this project's last {self.history_count} stories).",
            f"Suggested max_tokens_per_story: {self.suggested_cap:,}. "
            f"{self.over_cap_count} of those {self.history_count} are over the present one.",
        ]

    def as_json(self) -> dict[str, object]:
        low, high = self.total or (None, None)
        return {
            "stories": self.story_count,
            "history": self.history_count,
            "weighted_low": low,
            "weighted_high": high,
            "suggested_story_cap": self.suggested_cap,
        }


def forecast_backlog(
    store: Store, project_id: str | None, story_count: int, limits: Limits
) -> BacklogForecast:
    past = spend.query(
        store, spend.of_settled_stories(project_id, _HISTORY_STORIES), spend.BY_STORY
    )
    history = [story.usage.weighted(limits.cache_read_weight) for story in past]
    return BacklogForecast(
        story_count,
        len(history),
        forecast.likely_total(history, story_count),
        forecast.suggested_cap(history),
        sum(0 < limits.max_tokens_per_story < tokens for tokens in history),
    )


def burn_line(store: Store, story: StoryView) -> str | None:
    """Return a sentence on how fast a running story has spent in the last five minutes."""
    now, budget = time.time(), story.budget
    scope = spend.of_story(story.progress.story_id).between(now - _BURN_SECONDS)
    recent = spend.query(store, scope, spend.BY_REQUEST)
    weighted = [(each.latest_at, each.usage.weighted(budget.cache_read_weight)) for each in recent]
    if not (rate := forecast.tokens_a_minute(weighted, now)):
        return None
    line = f"{story.key} is spending {short_count(round(rate))} weighted tokens a minute"
    if budget.headroom is None or budget.headroom <= 0:
        return f"{line}."
    minutes = budget.headroom / rate
    span = "under a minute" if minutes < 1 else f"about {minutes:,.0f} min"
    return f"{line}: {span} to its cap."
