"""Turn failed attempts into a request for edits, and read the edits in the reply.

The prompt for an attempt is here too. Both begin with the same documents, so that a provider can
cache them.
"""

from collections.abc import Sequence

from tallow.config.night import Night
from tallow.models.contract import Prompt
from tallow.night.edits.documents import DocumentKind, Documents
from tallow.night.edits.learned import Edit, rules_of, split_at_block
from tallow.night.tasks.task import Result, Task
from tallow.system.redact import redact
from tallow.system.text import last_json_object, shortened, valid_unicode

ENOUGH_FAILURES = 8
_CONTRASTS = 6
_QUOTED_CHARS = 300

_FRAMING = "Do the user's task, following the notes above. Reply with the finished result alone."
_SKILL_PLACE = "{skill_section}"


def reflect_prompt(
    kind: DocumentKind, documents: Documents, lessons: Sequence[str], settings: Night
) -> Prompt:
    rules = "\n".join(f"- {rule}" for rule in rules_of(documents.of_kind(kind).text)) or "(none)"
    preferences = f"House rules: {settings.preferences}\n\n" if settings.preferences else ""
    cases = "\n\n".join(lessons)
    request = f"""\
An agent that had the notes above fell short in these cases.

{cases}

Improve the {kind}, so that it does better on new tasks of the same kinds. You can change only its \
learned rules, which are now:
{rules}

{preferences}Propose at most {settings.edit_budget} edits. A rule is one short, general \
instruction, and never the answer to one task. "replace" and "delete" act on each rule that \
contains "anchor". Reply with JSON alone:
{{"edits": [{{"op": "add" | "replace" | "delete", "content": "...", "anchor": "...", \
"rationale": "..."}}]}}
"""
    return Prompt("reflect", _memory_then(documents, _skill_section(documents)), request)


def parse_edits(reply: str) -> list[Edit] | None:
    """Return the edits in the optimizer's reply, or None if it cannot be read."""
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


def failure_lessons(results: Sequence[Result]) -> list[str]:
    failures = [result for result in results if result.has_lesson][:ENOUGH_FAILURES]
    return [_case(result, "answer") for result in failures]


def contrast_lessons(rollouts: Sequence[Result]) -> list[str]:
    """Return a lesson for each of the tasks whose best and worst samples lie furthest apart."""
    by_task: dict[str, list[Result]] = {}
    for result in rollouts:
        if result.score and not result.refused:
            by_task.setdefault(result.task.id, []).append(result)
    extremes = [
        (max(tried, key=_total_score), min(tried, key=_total_score)) for tried in by_task.values()
    ]
    extremes.sort(key=lambda pair: _total_score(pair[1]) - _total_score(pair[0]))
    return [
        f"{_case(worst, 'worse-answer')}\n<better-answer>{_quote(best.answer)}</better-answer>"
        for best, worst in extremes[:_CONTRASTS]
        if _total_score(best) > _total_score(worst)
    ]


def attempt_prompt(task: Task, documents: Documents) -> Prompt:
    framing, skill = task.system or _FRAMING, _skill_section(documents)
    rest = framing.replace(_SKILL_PLACE, skill) if _SKILL_PLACE in framing else skill + framing
    request = f"{task.intent}\n\n{task.context}" if task.context else task.intent
    return Prompt("attempt", _memory_then(documents, f"{rest}\n\n"), request)


def _total_score(result: Result) -> float:
    return result.score.hard + result.score.soft if result.score else 0


def _case(result: Result, answer_tag: str) -> str:
    return (
        f"<request>{_quote(result.task.intent)}</request>\n"
        f"<{answer_tag}>{_quote(result.answer)}</{answer_tag}>\n"
        f"<why>{_quote(result.score.why if result.score else '')}</why>"
    )


def _quote(text: str) -> str:
    """Redact the text and then shorten it, so that no half of a secret is left."""
    return shortened(redact(text), _QUOTED_CHARS)


def _memory_then(documents: Documents, rest: str) -> tuple[str, str]:
    """Return two system blocks, split before the learned rules so that the first stays cached."""
    stable, learned = split_at_block(documents.memory.text)
    return f"<memory>\n{stable}", f"{learned}\n</memory>\n\n{rest}"


def _skill_section(documents: Documents) -> str:
    return f"<skill>\n{documents.skill.text}\n</skill>\n\n"
