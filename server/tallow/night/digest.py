"""What is kept of a session or a story for mining: short, and without secrets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tallow.system.redact import redact
from tallow.system.text import shortened

STORY = "story"
MAX_EXCHANGES = 10
_REQUEST_CHARS = 2_000
_REPLY_CHARS = 400
# A long paste may hold any of these words, so only a message's opening is searched.
_OPENING_CHARS = 300
_CORRECTION = re.compile(
    r"^\W*(?:no(?:pe)?\b(?! (?:problem|worries|thanks))|not\b|actually\b|stop\b|again\b)"
    r"|\b(?:wrong|incorrect|instead|always|never|do not|don.t|must|should(?:n.t| not| have| be)"
    r"|you (?:forgot|missed|broke|ignored|left out|didn.t|did not)|i (?:said|told you|asked)"
    r"|not (?:what|right|like)|(?:doesn.t|does not|didn.t) work|still (?:fail|broken|not)\w*)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Exchange:
    request: str
    reply: str = ""
    is_new: bool = True
    """False for context: an earlier night, or the session that this one forked from, had it."""
    corrects: bool = False


@dataclass(frozen=True)
class Digest:
    source: str
    """An agent's name, or STORY: then the first exchange is the story, and the rest failures."""
    id: str
    ended_at: float
    exchanges: tuple[Exchange, ...]
    skill_hint: str = ""

    @property
    def corrections(self) -> list[str]:
        return [each.request for each in self.exchanges if each.is_new and each.corrects]


def reads_as_a_correction(request: str) -> bool:
    """English only. A model that mines sees the other languages' corrections for itself."""
    return _CORRECTION.search(request[:_OPENING_CHARS]) is not None


def condensed(exchanges: Sequence[Exchange]) -> tuple[Exchange, ...]:
    """The new exchanges that fit, corrections and the latest first, each with what it answers."""
    new = [number for number, each in enumerate(exchanges) if each.is_new]
    kept: set[int] = set()
    for number in sorted(new, key=lambda n: (exchanges[n].corrects, n), reverse=True):
        topic = next((n for n in reversed(range(number)) if not exchanges[n].corrects), number)
        if len(more := kept | {topic, max(number - 1, 0), number}) <= MAX_EXCHANGES:
            kept = more
    return tuple(_cleaned(exchanges[number]) for number in sorted(kept))


def _cleaned(exchange: Exchange) -> Exchange:
    """Cut after redaction, so that no half of a secret is left."""
    request = shortened(redact(exchange.request), _REQUEST_CHARS)
    reply = shortened(redact(exchange.reply), _REPLY_CHARS)
    return Exchange(request, reply, exchange.is_new, exchange.corrects)
