"""Turn failures into proposed edits."""

from collections.abc import Sequence
from dataclasses import asdict

from tallow.night.caller import Call
from tallow.night.edit import Edit
from tallow.night.prompts import Documents, reflect_prompt
from tallow.night.replay import Result
from tallow.night.steps import Step
from tallow.system.redact import redact
from tallow.system.replies import last_json_object
from tallow.system.text import shortened, valid_unicode

ENOUGH_FAILURES = 8
_CONTRASTS = 6
_QUOTED_CHARS = 300
_TRIES = 2


def propose(
    step: Step, kind: str, documents: Documents, lessons: Sequence[str]
) -> list[Edit] | None:
    """None when no reply could be read."""
    prompt = reflect_prompt(kind, documents, lessons, step.settings)
    for sample in range(_TRIES):
        [reply] = step.ask([Call(f"reflect:{kind}", prompt, sample=sample)])
        exchange = {"attempt": sample, "prompt": prompt.user, "raw_reply": reply}
        step.evidence.log("reflect", "exchange", target=kind, **exchange)
        if (edits := _parse(reply)) is not None:
            edits = edits[: step.settings.edit_budget]
            step.evidence.log("reflect", "edits_returned", target=kind, edits=[*map(asdict, edits)])
            return edits
    return None


def failure_lessons(results: Sequence[Result]) -> list[str]:
    failures = [result for result in results if result.failed][:ENOUGH_FAILURES]
    return [_case(result, "answer") for result in failures]


def contrast_lessons(rollouts: Sequence[Result]) -> list[str]:
    """The tasks whose best and worst samples lie furthest apart."""
    by_task: dict[str, list[Result]] = {}
    for result in rollouts:
        if result.score:
            by_task.setdefault(result.task.id, []).append(result)
    extremes = [(max(tried, key=_merit), min(tried, key=_merit)) for tried in by_task.values()]
    extremes.sort(key=lambda pair: _merit(pair[1]) - _merit(pair[0]))
    return [
        f"{_case(worst, 'worse-answer')}\n<better-answer>{_quote(best.answer)}</better-answer>"
        for best, worst in extremes[:_CONTRASTS]
        if _merit(best) > _merit(worst)
    ]


def _merit(result: Result) -> float:
    return result.score.hard + result.score.soft if result.score else 0


def _case(result: Result, answer_tag: str) -> str:
    return (
        f"<request>{_quote(result.task.intent)}</request>\n"
        f"<{answer_tag}>{_quote(result.answer)}</{answer_tag}>\n"
        f"<why>{_quote(result.score.why if result.score else '')}</why>"
    )


def _quote(text: str) -> str:
    """Cut after redaction, so that no half of a secret is left."""
    return shortened(redact(text), _QUOTED_CHARS)


def _parse(reply: str) -> list[Edit] | None:
    listed = (last_json_object(reply, "edits") or {}).get("edits")
    if not isinstance(listed, list):
        return None

    def text(item: dict[str, object], member: str) -> str:
        # A rule goes into a file that is committed and sent with every session.
        return redact(valid_unicode(str(item.get(member) or "")))

    return [
        Edit(
            text(item, "op").lower(),
            text(item, "content"),
            text(item, "anchor"),
            text(item, "rationale"),
        )
        for item in listed
        if isinstance(item, dict)
    ]
