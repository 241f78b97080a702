"""A `command` agent reports its calls, if it chooses to, in `tool_call` members."""

from collections.abc import Iterator

from tallow.agents.command_lines import parse_line
from tallow.agents.tool_calls.call import ToolCall


class CommandCalls:
    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for line in lines.splitlines() if b'"tool_call"' in lines else ():
            if (parsed := parse_line(line)) and (call := parsed.finished_call):
                yield call
