"""What agents answer."""

import json
import re
from dataclasses import dataclass

from tallow.system.replies import last_json_object
from tallow.system.text import shortened

_BLOCKED = re.compile(r"^[^\w\n]{0,12}_{0,2}BLOCKED[*_`]*:(.*)", re.MULTILINE)
_QUOTED_BLOCK = re.compile(r"^ *```.*\n(?>(?:(?! *```).*\n)*) *``` *\n(?=\s*\S)", re.MULTILINE)
_OFFERS_A_CHOICE = re.compile(r"[?\uff1f]|^\s*(?:[-*+|•]|\(?\w{1,2}[.)])\s", re.MULTILINE)
_TAKES_IT_BACK = re.compile(
    r"\b(?:then I|I (?:then|found|worked around)|unblocked|no longer|(?:re)?solved|now done)\b",
    re.IGNORECASE,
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
    if _TAKES_IT_BACK.search(rest) and not _OFFERS_A_CHOICE.search(rest):
        return None
    question = f"{first_line}\n{rest}".strip()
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
