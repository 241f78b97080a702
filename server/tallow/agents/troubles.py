"""Telling from a provider's words what kind of trouble it is in."""

import re

from tallow.agents.contract import Outcome, SessionResult

_LIMIT = re.compile(r"quota|usage.limit|credit balance|insufficient (balance|credits)", re.I)
_BRIEF = re.compile(r"per.?minute|(retry|again) in [\d.]+ ?m?s", re.I)
_REFUSAL = re.compile(r"\b40[13]\b|authenticat|unauthorized|api.?key", re.I)
MAX_QUOTED_CHARACTERS = 1_000


def is_usage_limit(said: str) -> bool:
    """Whether to give up on retries. Google calls its limits by the minute quotas too."""
    return bool(_LIMIT.search(said)) and not _BRIEF.search(said)


def provider_trouble(agent: str, said: str, check_the_key: str) -> SessionResult:
    cause = f"{agent} cannot use its provider: {said[:MAX_QUOTED_CHARACTERS]}"
    if _REFUSAL.search(said):
        cause += f"\n{check_the_key}"
    return SessionResult(Outcome.UNAVAILABLE, cause=cause)
