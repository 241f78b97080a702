"""What agents answer."""

import json
import re
from dataclasses import dataclass

from tallow.system.replies import last_json_object

_BLOCKED = re.compile(r"[*_`]*BLOCKED[*_`]*:(.*)")


@dataclass(frozen=True)
class Review:
    verdict: str
    findings: list[str]


def blocked_reason(reply: str) -> str | None:
    match = _BLOCKED.fullmatch(reply.strip().rpartition("\n")[2].strip())
    return (match[1].strip("* ") or "The agent gave no reason.") if match else None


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
