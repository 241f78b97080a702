"""What Copilot CLI says and does. It prints and logs the same events, for subagents too."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tallow.agents.activity import Entry, ToolCall, action_of, entry_for_call
from tallow.agents.records import decode_lines
from tallow.agents.steps import MAIN, StepReader


def narrate(stdout: bytes) -> Iterator[Entry]:
    for event in decode_lines(stdout, EVENTS):
        data = event.data
        if event.type == "assistant.message":
            yield Entry("words", data.content)
        elif event.type == "tool.execution_start":
            yield entry_for_call(data.tool_name, data.given)
        elif data.error:
            yield Entry("error", data.error.message)
        elif data.shell_execution and data.result:
            yield Entry("output", data.result.content)


class CopilotCalls:
    def __init__(self) -> None:
        self._unfinished: dict[str, str] = {}

    def read(self, lines: bytes) -> Iterator[ToolCall]:
        for event in decode_lines(lines, EVENTS):
            data = event.data
            if event.type == "tool.execution_start":
                self._unfinished[data.tool_call_id] = action_of(data.tool_name, data.given)
            elif event.type == "tool.execution_complete":
                # A command that ran is a success, whatever its exit code.
                exit_code = data.shell_execution and data.shell_execution.exit_code
                if action := self._unfinished.pop(data.tool_call_id, None):
                    yield ToolCall(action, not data.success or bool(exit_code), event.agent_id)


class CopilotSteps(StepReader):
    def read(self, lines: bytes) -> Iterator[str]:
        events = decode_lines(lines, EVENTS)
        return (event.agent_id or MAIN for event in events if event.type == "assistant.message")


class _Outcome(msgspec.Struct, rename="camel"):
    content: str = ""
    message: str = ""
    exit_code: int | None = None


class Data(msgspec.Struct, rename="camel"):
    # user.message, assistant.message, skill.invoked
    content: str = ""
    source: str | None = None
    is_autopilot_continuation: bool = False
    name: str = ""
    # tool.execution_start, tool.execution_complete
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Any = None
    success: bool = True
    shell_execution: _Outcome | None = None
    result: _Outcome | None = None
    error: _Outcome | None = None
    # session.error
    error_type: str = ""
    message: str = ""

    @property
    def given(self) -> dict[str, Any]:
        """Return a call's arguments by name. A tool that takes a patch is given bare text."""
        return self.arguments if isinstance(self.arguments, dict) else {"input": self.arguments}


class Event(msgspec.Struct, rename="camel"):
    type: str
    data: Data
    timestamp: str | None = None
    agent_id: str | None = None
    """The subagent's id, if the event is not the main agent's."""


EVENTS = msgspec.json.Decoder(Event)
