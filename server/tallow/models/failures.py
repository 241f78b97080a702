"""Read what an API's error response says: its message, and whether and when to try again."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import msgspec

from tallow.agents.troubles import is_safety_refusal

TEMPORARY_STATUSES = (408, 409, 429)
OUT_OF_QUOTA = ("insufficient_quota", "billing_hard_limit", "billing_error", "spend_limit")
# Google's details are searched for as text, since gateways pass them on inside a string.
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d{1,9}(?:\.\d+)?)s")
_DAILY_QUOTA = re.compile(r"quotaId\W+[\w-]*(?:PerDay|Daily)")


def error_message(body: str) -> str:
    match _document(body):
        case {"error": {"message": str(said)}} | {"error": str(said)} | {"message": str(said)}:
            return said
    return body


def is_filtered(status: int, body: str) -> bool:
    """Return whether a content filter stopped this one call."""
    if status != 400:
        return False
    match _document(body):
        case {"error": {"code": str(code)}} if is_safety_refusal(code):
            return True
    return is_safety_refusal(error_message(body))


def is_daily_quota(body: str) -> bool:
    """Return whether Google's quota for the day is spent. Its `retryDelay` may still be seconds."""
    return bool(_DAILY_QUOTA.search(body))


def is_passing(status: int, body: str) -> bool:
    """Return whether another try may succeed."""
    is_spent = any(code in body for code in OUT_OF_QUOTA) and not _RETRY_DELAY.search(body)
    is_temporary = status in TEMPORARY_STATUSES or status >= 500
    return is_temporary and not (is_spent or is_daily_quota(body))


def retry_after_seconds(headers: Mapping[str, str], body: str) -> float | None:
    if delay := _RETRY_DELAY.search(body):
        return float(delay[1])
    for name, unit_seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (number := float(headers[name])) < math.inf:
                return number * unit_seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _document(body: str) -> object:
    """Return the body's JSON, taken out of the list that Google may wrap it in."""
    with suppress(msgspec.DecodeError, RecursionError):
        document = msgspec.json.decode(body)
        return document[0] if isinstance(document, list) and document else document
    return None
