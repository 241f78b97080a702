"""Mined tasks before the best are chosen: drop unfair checks, merge equal requests, and rank."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from tallow.night.tasks.harvest import STORY, Digest
from tallow.night.tasks.judges import check_from_json
from tallow.night.tasks.task import Check, Task
from tallow.system.redact import MARK, redact
from tallow.system.text import valid_unicode

OPS = ("contains", "not_contains", "regex", "section_present", "max_chars", "min_chars")
CORRECTION = "correction"

UNREADABLE = "unreadable replies"
UNUSABLE = "unusable checks"
LEAKED = "checks that their request gave away"
UNCHECKABLE = "tasks with nothing to check"


@dataclass
class Candidates:
    tasks: list[Task] = field(default_factory=list)
    dropped: list[tuple[str, str]] = field(default_factory=list)
    """Each pair is a session's id and the kind of thing that was dropped from it."""

    def add(
        self, digest: Digest, intent: str, checks: Iterable[object], rubric: str, *, corrected: bool
    ) -> None:
        """Add a task if it can be graded. Checks win over a rubric, being free and repeatable."""
        intent, rubric = _clean(intent), _clean(rubric)
        fair = tuple(check for value in checks if (check := self._fair(digest, intent, value)))
        if rubric and not fair and _says(intent, rubric):
            self.drop(digest, LEAKED)
            rubric = ""
        if not intent or not (fair or rubric):
            self.drop(digest, UNCHECKABLE)
            return
        task = Task(
            task_id_of(intent),
            intent,
            "rule" if fair else "rubric",
            "" if fair else rubric,
            fair,
            skill_hint=digest.skill_hint,
            tags=(digest.source, CORRECTION) if corrected else (digest.source,),
            source_sessions=(digest.id,),
        )
        self.tasks.append(task)

    def drop(self, digest: Digest, what: str) -> None:
        self.dropped.append((digest.id, what))

    def merged(self) -> list[Task]:
        """Return one task for each request, the most useful first.

        A person's corrections rank above stories' failures, and frequent requests above rare ones.
        """
        by_id: dict[str, list[Task]] = defaultdict(list)
        for task in self.tasks:
            by_id[task.id].append(task)

        def rank(task: Task) -> tuple[bool, bool, int]:
            return CORRECTION not in task.tags, STORY in task.tags, -len(by_id[task.id])

        return sorted(map(_merge, by_id.values()), key=rank)

    def notes(self) -> list[str]:
        counts = Counter(what for _, what in self.dropped)
        listed = ", ".join(f"{what} ({count:,})" for what, count in counts.items())
        return [f"Mining dropped {listed}."] if counts else []

    def _fair(self, digest: Digest, intent: str, value: object) -> Check | None:
        try:
            check = check_from_json(value)
        except ValueError:
            check = None
        if check is None or not _can_tell_answers_apart(check):
            self.drop(digest, UNUSABLE)
        elif _is_given_away(intent, check):
            self.drop(digest, LEAKED)
        else:
            return check
        return None


def task_id_of(request: str) -> str:
    return f"task_{hashlib.sha256(request_key(_clean(request)).encode()).hexdigest()[:12]}"


def request_key(request: str) -> str:
    """Return a key that ignores a request's case, spacing and closing punctuation."""
    return " ".join(request.casefold().split()).rstrip(".!?。 ")


def _merge(same: Sequence[Task]) -> Task:
    """Merge the tasks of one request. If two checks contradict, the later session's wins."""
    by_subject: dict[object, Check] = {}
    for check in chain.from_iterable(task.checks for task in same):
        subject = str(check.arg).lower() if check.op.endswith("contains") else check
        by_subject.setdefault((check.op,) if isinstance(check.arg, int) else subject, check)
    checks = tuple(by_subject.values())
    lessons = [task for task in same if CORRECTION in task.tags] or same
    hints = {task.skill_hint for task in same}
    return replace(
        same[0],
        grading="rule" if checks else "rubric",
        checks=checks,
        reference="" if checks else "\n".join(dict.fromkeys(task.reference for task in lessons)),
        skill_hint=hints.pop() if len(hints) == 1 else "",
        tags=tuple(sorted({tag for task in same for tag in task.tags})),
        source_sessions=tuple(sorted({name for task in same for name in task.source_sessions})),
    )


def _can_tell_answers_apart(check: Check) -> bool:
    text = str(check.arg)
    is_whole = MARK not in text and _clean(text) == text.strip()
    return check.op in OPS and check.arg != 0 and is_whole


def _is_given_away(request: str, check: Check) -> bool:
    """Return whether the request names what is checked, so that any answer would pass."""
    if check.op != "regex":
        return _says(request, str(check.arg))
    words = re.findall(r"[^\W\d_]{3,}", re.sub(r"\(\?\w+\)|\\\w|\[[^\]]*\]", " ", str(check.arg)))
    return bool(words) and all(_says(request, word) for word in words)


def _says(text: str, phrase: str) -> bool:
    """Return whether the text has the phrase as whole words.

    Only ASCII letters count as part of a word, since other scripts may put no space between words.
    """
    pattern = rf"(?<!\w){re.escape(request_key(phrase) or phrase)}(?!\w)"
    return re.search(pattern, " ".join(text.casefold().split()), re.ASCII) is not None


def _clean(text: str) -> str:
    return redact(valid_unicode(text)).strip()
