"""`tallow statusline`. The entry point serves its usual forms without loading the command line."""

import sys
from typing import Annotated

from tallow.cli.interface import Option
from tallow.hooks.status_line import status_lines


def statusline(
    wrap: Annotated[
        str, Option("--wrap", "Show this shell command's status line above Tallow's.", "COMMAND")
    ] = "",
) -> None:
    sys.stdout.buffer.write(status_lines(wrap))
