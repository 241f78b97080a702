"""Print the warnings of a day's budget that nothing has given yet. This is slow to load."""

from pathlib import Path

from tallow.cli.output import say
from tallow.views.day import new_day_warnings


def print_day_warnings(folder: Path) -> None:
    for warning in new_day_warnings(folder):
        say(warning, "yellow", stderr=True)
