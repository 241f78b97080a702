"""The steps that an agent is seen to take. A step is one reply, however many tools it calls.

Steps are read without regard to usage, so that they show when usage is missing.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from tallow.agents.records import Tail

MAIN = ""
"""The name of the conversation that is no subagent's."""
# The names of a tool's arguments are the model's, so they outlast a change in an agent's output.
_TOOL_ARGUMENT = re.compile(rb'"(?:command|cmd|file_?path)": ?"', re.I)
_MOST_BLOCKS = 64


class StepReader:
    """A reader of the steps in one log. This one sees none."""

    def read(self, lines: bytes) -> Iterator[str]:
        """Yield the name of the conversation for each step that these whole lines begin."""
        yield from ()


class Steps:
    """The steps in one file, each given once."""

    def __init__(self, path: Path, reader: StepReader) -> None:
        self._tail, self._reader = Tail(path), reader
        self.has_any = False

    def new(self) -> list[str]:
        """Return the steps up to the file's end, lest one be seen long after its usage."""
        steps: list[str] = []
        for _ in range(_MOST_BLOCKS):
            if not (lines := self._tail.read()):
                break
            steps += self._reader.read(lines)
        self.has_any |= bool(steps)
        return steps


class GuessedSteps(StepReader):
    """A reader of output in an unknown format, which takes each line about a tool for a step."""

    def read(self, lines: bytes) -> Iterator[str]:
        return (MAIN for line in lines.splitlines() if _TOOL_ARGUMENT.search(line))
