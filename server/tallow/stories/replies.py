"""What agents answer."""

import json
import re
from dataclasses import dataclass

from tallow.system.replies import last_json_object
from tallow.system.text import shortened

_BLOCKED = re.compile(r"^[^\w\n]{0,12}_{0,2}BLOCKED[*_`]*:(.*)", re.MULTILINE)
_QUOTED_BLOCK = re.compile(r"^ *```.*\n(?>(?:(?! *```).*\n)*) *``` *\n(?=\s*\S)", re.MULTILINE)
_LIST_ITEM = re.compile(r"\s*[-*+•]\s")
_ASKS = re.compile(r"[?\uff1f]")
_TAKES_IT_BACK = re.compile(
    r"\W*(?:update\W+)?(?:(?:then I|I then) (?:found|fixed|solved|worked)|unblocked|resolved)\b",
    re.IGNORECASE,
)
_HEDGES = re.compile(
    r"\b(?:no|not|none|nothing|cannot|but|still|only)\b|n['\u2019]t\b", re.IGNORECASE
)
_MAX_QUESTION_CHARS = 4_000


@dataclass(frozen=True)
class Review:
    verdict: str
    findings: list[str]


def blocked_reason(reply: str) -> str | None:
    """Return what the agent asks: its last BLOCKED line, with the options or remarks below it.

    Taking a question for finished work would commit half a story, so any doubt makes it a question.
    """
    text = _QUOTED_BLOCK.sub("", "\n".join(reply.splitlines()))
    if not (matches := [*_BLOCKED.finditer(text)]):
        return None
    first_line, rest = matches[-1][1].strip("* `"), text[matches[-1].end() :].strip("`\n ")
    question = f"{first_line}\n{rest}".strip()
    is_taken_back = _TAKES_IT_BACK.match(rest) and not (_HEDGES.search(rest) or _ASKS.search(rest))
    is_in_a_summary = rest and _LIST_ITEM.match(matches[-1][0]) and not _ASKS.search(question)
    if is_taken_back or is_in_a_summary:
        return None
    return shortened(question, _MAX_QUESTION_CHARS) or "The agent gave no reason."


def parse_review(reply: str) -> Review | None:
    document = last_json_object(reply, "verdict") or {}
    verdict = str(document.get("verdict")).strip().lower()
    if verdict not in ("approve", "changes", "escalate"):
        return None
    findings = document.get("findings") or []
    return Review(
        verdict,
        [
            finding if isinstance(finding, str) else json.dumps(finding, ensure_ascii=False)
            for finding in (findings if isinstance(findings, list) else [findings])
        ],
    )
