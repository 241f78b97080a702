"""Telling from a provider's words what kind of trouble it is in."""

import re

from tallow.agents.contract import Outcome, SessionResult

_LIMIT = re.compile(
    r"quota|usage.limit|credit balance|out of credits|insufficient (balance|credits)", re.I
)
_BRIEF = re.compile(r"per.?minute|(retry|again) in [\d.]+ ?m?s", re.I)
_BAD_KEY = re.compile(r"\b40[13]\b|authenticat|unauthorized|api.?key", re.I)
_SAFETY = re.compile(
    r"content.?(filter|policy|management policy)|usage polic|invalid.prompt|cyber.?policy"
    r"|flagged (as|for|this)|blocked due to|prohibited.content",
    re.I,
)
MAX_QUOTED_CHARACTERS = 1_000


def is_usage_limit(said: str) -> bool:
    """Whether to give up on retries. Google calls its limits by the minute quotas too."""
    return bool(_LIMIT.search(said)) and not _BRIEF.search(said)


def is_safety_refusal(said: str) -> bool:
    """Whether the task was declined. A suspended account is also told of policies, with a 403."""
    return bool(_SAFETY.search(said)) and not _BAD_KEY.search(said)


def safety_refusal(agent: str, said: str) -> SessionResult:
    cause = f"{agent}'s model refused on grounds of safety: {said[:MAX_QUOTED_CHARACTERS]}"
    return SessionResult(Outcome.REFUSED, cause=cause)


def provider_trouble(agent: str, said: str, check_the_key: str) -> SessionResult:
    if is_safety_refusal(said):
        return safety_refusal(agent, said)
    cause = f"{agent} cannot use its provider: {said[:MAX_QUOTED_CHARACTERS]}"
    if _BAD_KEY.search(said):
        cause += f"\n{check_the_key}"
    return SessionResult(Outcome.UNAVAILABLE, cause=cause, at_limit=is_usage_limit(said))
