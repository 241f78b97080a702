"""A `command` agent's output: all that is not usage is its words."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.narration.entries import Entry


def narrate(stdout: bytes) -> Iterator[Entry]:
    for line in stdout.decode("utf-8-sig", errors="replace").splitlines():
        try:
            text = _USAGE_LINES.decode(line).text
        except (msgspec.DecodeError, RecursionError):
            text = line
        if isinstance(text, str):
            yield Entry("words", text)


class _UsageLine(msgspec.Struct):
    usage: dict[str, Any]
    text: Any = None


_USAGE_LINES = msgspec.json.Decoder(_UsageLine)
