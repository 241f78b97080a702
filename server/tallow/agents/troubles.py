"""Recognising what ends a session early: a limit, a bad key, a refusal or a repeated failure."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from tallow.agents.activity import CallReader, ToolCall
from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.agents.records import Tail
from tallow.system.redact import redact_known
from tallow.system.text import local_time, one_line

_LIMIT = re.compile(
    r"quota|usage.limit|credit balance|out of credits|insufficient (balance|credits)", re.I
)
_BRIEF = re.compile(r"per.?minute|(retry|again) in [\d.]+ ?m?s", re.I)
_BAD_KEY = re.compile(r"\b40[13]\b|authenticat|unauthorized|api.?key", re.I)
_SAFETY = re.compile(
    r"content.?(filter|policy|management policy)|usage polic|invalid.prompt|cyber.?policy"
    r"|flagged (as|for|this)|blocked due to|prohibited.content",
    re.I,
)
MAX_QUOTED_CHARACTERS = 1_000


def provider_trouble(agent: str, said: str, key_advice: str) -> SessionResult:
    """Return the result of a session whose provider answered with this error."""
    if is_safety_refusal(said):
        return safety_refusal(agent, said)
    cause = f"{agent} cannot use its provider: {said[:MAX_QUOTED_CHARACTERS]}"
    if _BAD_KEY.search(said):
        cause += f"\n{key_advice}"
    return SessionResult(Outcome.UNAVAILABLE, cause=cause, at_limit=is_usage_limit(said))


def is_usage_limit(said: str) -> bool:
    """Return whether the limit will last. Google also calls a limit by the minute a quota."""
    return bool(_LIMIT.search(said)) and not _BRIEF.search(said)


def is_safety_refusal(said: str) -> bool:
    """Return whether the task was declined. A suspended account's 403 also speaks of policies."""
    return bool(_SAFETY.search(said)) and not _BAD_KEY.search(said)


def safety_refusal(agent: str, said: str) -> SessionResult:
    cause = f"{agent}'s model refused on grounds of safety: {said[:MAX_QUOTED_CHARACTERS]}"
    return SessionResult(Outcome.REFUSED, cause=cause)


def come_back_at(timestamp: float) -> str:
    return f"The limit resets at {local_time(timestamp)}; resume after that."


class Repeats:
    """A count of each conversation's identical failed calls in a row."""

    def __init__(self, spec: SessionSpec, new_reader: Callable[[], CallReader]) -> None:
        self._most = spec.max_repeated_failures
        self._new_reader = new_reader
        self._logs: dict[Path, tuple[Tail, CallReader]] = {}
        self._streaks: dict[tuple[Path, str | None], tuple[ToolCall, int]] = {}

    def ending(self, logs: Iterable[Path]) -> SessionResult | None:
        """Read a block more of each log, and return the session's result if it should end."""
        if not self._most:
            return None
        for path in logs:
            self._read(path)
        for call, times in self._streaks.values():
            if times >= self._most:
                cause = (
                    f"The agent was ended at max_repeated_failures ({self._most}), because this "
                    f"action kept failing in a row: {one_line(redact_known(call.action), 300)}"
                )
                return SessionResult(Outcome.FAILED, cause=cause, cut_off=True)
        return None

    def _read(self, path: Path) -> None:
        if path not in self._logs:
            self._logs[path] = Tail(path), self._new_reader()
        tail, reader = self._logs[path]
        for call in reader.read(tail.read()):
            previous, times = self._streaks.pop((path, call.subagent), (None, 0))
            if call.failed:
                self._streaks[path, call.subagent] = call, times + 1 if call == previous else 1
