"""Guess at tasks without a model: a request, graded by the correction that followed it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tallow.night.digest import STORY, Digest
from tallow.night.mined_tasks import Finds, request_key
from tallow.system.text import shortened

# Anything shorter, such as "go on" or "thanks", means nothing by itself.
_MIN_REQUEST_CHARS = 15
_RUBRIC_CHARS = 600
_QUOTED = re.compile(r'"([^"\n]{1,80})"|“([^”\n]{1,80})”|`([^`\n]{1,80})`|\B\'([^\'\n]{1,80})\'\B')
_CLAUSE_END = re.compile(r"[.,;!?\n]|\bbut\b", re.IGNORECASE)
_FORBIDS = re.compile(
    r"\b(?:not|never|don.t|shouldn.t|stop|avoid|without|remove|drop|instead of|rather than"
    r"|replace)\b",
    re.IGNORECASE,
)
_DEMANDS = re.compile(
    r"\b(?:use|add|include|say|write|start|begin|end|with|always|must|should|forgot|missed)\b",
    re.IGNORECASE,
)
_OMITTED = re.compile(r"\b(?:did not|didn.t|(?:don.t|do not|never) (?:forget|omit))\b", re.I)


def guess_tasks(digests: Sequence[Digest], finds: Finds, *, one_offs: bool) -> None:
    """`one_offs` also takes requests that were neither corrected nor repeated."""
    asked = [(digest, *request) for digest in digests for request in _requests(digest)]
    times = Counter(request_key(request) for _, request, _ in asked)
    for digest, request, corrections in asked:
        if corrections:
            said = shortened("\n".join(corrections), _RUBRIC_CHARS)
            # A command's output quotes much that nobody asks for.
            latest_first = [] if digest.source == STORY else reversed(corrections)
            checks = [check for correction in latest_first for check in _checks(correction)]
            rubric = "" if checks else f"The answer would not draw this complaint: {said}"
            finds.add(digest, request, checks, rubric, corrected=True)
        elif one_offs or times[request_key(request)] > 1:
            finds.add(digest, request, [], f"The answer does this: {request}", corrected=False)


def _requests(digest: Digest) -> list[tuple[str, list[str]]]:
    """Each request that is new, or has new corrections, with those."""
    found: list[tuple[str, bool, list[str]]] = []
    for exchange in digest.exchanges:
        if exchange.corrects:
            if found and exchange.is_new:
                found[-1][2].append(exchange.request)
        elif len(exchange.request.encode()) >= _MIN_REQUEST_CHARS or digest.source == STORY:
            found.append((exchange.request, exchange.is_new, []))
    return [(request, fixes) for request, is_new, fixes in found if is_new or fixes]


def _checks(correction: str) -> Iterator[dict[str, str]]:
    """A quoted phrase is demanded or forbidden by the words that lead up to it."""
    end = 0
    for quote in _QUOTED.finditer(correction):
        lead, end = _CLAUSE_END.split(correction[end : quote.start()])[-1], quote.end()
        phrase = quote[quote.lastindex or 0]
        if _FORBIDS.search(lead) and not _OMITTED.search(lead):
            yield {"op": "not_contains", "arg": phrase}
        elif _DEMANDS.search(lead):
            yield {"op": "contains", "arg": phrase}
