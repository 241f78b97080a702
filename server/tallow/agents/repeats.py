"""Noticing that an agent keeps making the same failing tool call."""

from collections.abc import Callable, Iterable
from pathlib import Path

from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.agents.tool_calls.call import CallReader, ToolCall
from tallow.system.redact import redact_known
from tallow.system.text import one_line
from tallow.transcripts.tail import Tail


class Repeats:
    """Counts each conversation's failures in a row. Any other call starts the count again."""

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
