"""A `command` agent's output: all that is not a report to Tallow is its words."""

import codecs
from collections.abc import Iterator

from tallow.agents.command_lines import parse_line
from tallow.agents.narration.entries import Entry


def narrate(stdout: bytes) -> Iterator[Entry]:
    for line in stdout.removeprefix(codecs.BOM_UTF8).splitlines():
        if (parsed := parse_line(line)) is None:
            yield Entry("words", line.decode(errors="replace"))
            continue
        if isinstance(parsed.text, str):
            yield Entry("words", parsed.text)
        if call := parsed.finished_call:
            yield Entry("tool", call.action)
