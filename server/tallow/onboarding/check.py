"""One line of what `tallow doctor` reports."""

import re
from dataclasses import dataclass
from typing import Literal

from tallow.system.redact import redact

Level = Literal["ok", "warning", "error"]
_QUOTED_LINES = 12
_QUOTED_CHARS = 1_200
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    detail: str


def with_output(detail: str, output: str) -> str:
    """Return the detail, followed by the last lines that a program printed."""
    lines = _COLOURS.sub("", redact(output)).strip()[-_QUOTED_CHARS:].splitlines()
    return "\n".join([detail, *(f"  {line}" for line in lines[-_QUOTED_LINES:])])
