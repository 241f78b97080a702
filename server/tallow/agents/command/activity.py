"""The JSON lines in which a `command` agent reports to Tallow. Any other line is its reply."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall
from tallow.agents.records import UNREADABLE, decode_line, instant

REPORTING_MEMBER = re.compile(rb'"(?:usage|tool_call|usage_limit|safety_refusal)"')


def narrate(stdout: bytes) -> Iterator[Entry]:
    for line in stdout.removeprefix(codecs.BOM_UTF8).splitlines():
        if (parsed := parse_line(line)) is None:
            yield Entry("words", line.decode(errors="replace"))
            continue
        if isinstance(parsed.text, str):
            yield Entry("words", parsed.text)
        if call := parsed.finished_call:
            yield Entry("tool", call.action)


class CommandCalls:
    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for line in lines.splitlines() if b'"tool_call"' in lines else ():
            if (parsed := parse_line(line)) and (call := parsed.finished_call):
                yield call


class Line(msgspec.Struct):
    """One report. Its members are loosely typed, so that a bad one does not lose the others."""

    usage: Any = None
    id: Any = None
    model: Any = None
    text: Any = None
    tool_call: Any = None
    usage_limit: Any = None
    safety_refusal: Any = None

    @property
    def finished_call(self) -> ToolCall | None:
        match self.tool_call:
            case {"action": str(action), "failed": bool(failed)}:
                return ToolCall(action, failed)
        return None

    @property
    def resets_at(self) -> float | None:
        match self.usage_limit:
            case {"resets_at": str(moment)}:
                return instant(moment)
            case {"resets_at": int(seconds) | float(seconds)} if 0 < seconds < 10**11:
                return seconds
        return None


_LINES = msgspec.json.Decoder(Line)


def parse_line(line: bytes) -> Line | None:
    """Return what the line reports, or None if it is part of the reply."""
    if not REPORTING_MEMBER.search(line):
        return None
    try:
        parsed = decode_line(line.removeprefix(codecs.BOM_UTF8), _LINES)
    except UNREADABLE:
        return None
    reports = (
        isinstance(parsed.usage, dict)
        or isinstance(parsed.usage_limit, dict)
        or isinstance(parsed.safety_refusal, str)
        or parsed.finished_call
    )
    return parsed if reports else None
