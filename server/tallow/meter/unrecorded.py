"""Requests that this process has seen and not yet stored. The caps count them all the same."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple
from operator import sub

from tallow.budget.usage import ModelUsage, Request, Usage
from tallow.store import ledger
from tallow.store.database import Store
from tallow.store.sessions import Session

Includes = Callable[[Session], bool]
"""Says whether a session's requests are to be counted."""

# One list serves the whole process, since parallel stories spend under the same caps.
_batches: dict[object, tuple[Session, Sequence[Request]]] = {}


def add(session: Session, requests: Sequence[Request]) -> Callable[[], object]:
    """Count these requests until the function that is returned is called."""
    key = object()
    _batches[key] = session, requests
    return lambda: _batches.pop(key)


def by_model(store: Store, includes: Includes) -> list[ModelUsage]:
    """Return what the ledger lacks. Read its sums before this, so that nothing counts twice."""
    highest: dict[tuple[str, str], tuple[Request, Usage]] = {}
    for session, requests in _batches.copy().values():
        for request in requests if includes(session) else ():
            first, seen = highest.get((request.source, request.id), (request, Usage()))
            named = request if request.model else first
            highest[request.source, request.id] = named, seen.at_least(request.usage)
    lacking = []
    for request, seen in highest.values():
        stored = ledger.recorded(store, request)
        more = Usage(*map(sub, astuple(seen.at_least(stored)), astuple(stored)))
        terms = request.terms._replace(web_searches=0) if stored.raw else request.terms
        utc_day = int(min(request.timestamp or math.inf, time.time()) // 86_400)
        lacking.append(ModelUsage(request.model, more, terms, utc_day, seen.prompt))
    return lacking
