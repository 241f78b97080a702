"""What a script relies on in every command: how its words are read, and how its JSON is written.

A command is a function whose parameters are annotated with `Option`s. The words are read here
because typer and click take longer to load than a quick command takes to run, and argparse refuses
a value that begins with a dash and an optional argument that follows an option.
"""

import inspect
import json
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, NamedTuple

from tallow.system.errors import RefusedError

Command = Callable[..., int | None]
"""A command returns its exit code, and None means 0."""


class Option(NamedTuple):
    """An option such as `--story`, or a positional argument if its name has no dashes."""

    name: str
    help: str
    value_name: str = ""
    """What the help calls its value. An option without one is a switch."""
    type: Callable[[str], object] = str
    minimum: int | None = None
    repeats: bool = False

    @property
    def is_positional(self) -> bool:
        return not self.name.startswith("-")


class UsageError(RefusedError):
    """The command line itself has a mistake."""


class UnknownNameError(UsageError):
    """The command line names a command or an option that does not exist."""

    def __init__(self, name: str, known: Collection[str], *, is_option: bool) -> None:
        super().__init__(f"No such option: {name}" if is_option else f"No such command {name!r}.")
        self.name, self.known, self.is_option = name, known, is_option


HELP = Option("--help", "Show this message and exit.")
VERSION = Option("--version", "Show the version.")

AsJson = Annotated[bool, Option("--json", "Print one JSON document.")]
Detach = Annotated[bool, Option("--detach", "Return at once, while the run goes on.")]
RunName = Annotated[
    str | None, Option("RUN", "A run's id, or the start of one. Default: the latest.")
]


def options_of(command: Command) -> dict[inspect.Parameter, Option]:
    parameters = inspect.signature(command).parameters.values()
    return {parameter: parameter.annotation.__metadata__[0] for parameter in parameters}


def split_words(
    words: Sequence[str], options: Sequence[Option]
) -> tuple[dict[Option, list[str]], list[str]]:
    """Return the texts given for each option, and the positional arguments."""
    known = {option.name: option for option in options if not option.is_positional}
    given: dict[Option, list[str]] = {}
    positionals: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            positionals += remaining
        elif word.startswith("--"):
            name, equals, text = word.partition("=")
            if (option := known.get(name)) is None:
                raise UnknownNameError(name, known, is_option=True)
            if equals and not option.value_name:
                raise UsageError(f"Option '{name}' does not take a value.")
            value = next(remaining, None) if option.value_name and not equals else text
            if value is None:
                raise UsageError(f"Option '{name}' requires an argument.")
            given.setdefault(option, []).append(value)
        elif word == "-h":
            given[HELP] = []
        elif word.startswith("-") and word != "-":
            raise UnknownNameError(word[:2], (), is_option=True)
        else:
            positionals.append(word)
    return given, positionals


def read_values(
    command: Command, given: Mapping[Option, list[str]], positionals: Sequence[str]
) -> dict[str, object]:
    """Return the command's arguments by parameter. Of an option given twice, the last counts."""
    values: dict[str, object] = {}
    unused = [*positionals]
    for parameter, option in options_of(command).items():
        if option.is_positional and unused:
            values[parameter.name] = _converted(option, unused.pop(0))
        elif option.repeats and option in given:
            values[parameter.name] = [_converted(option, text) for text in given[option]]
        elif option in given:
            is_switch = not option.value_name
            values[parameter.name] = is_switch or _converted(option, given[option][-1])
        elif parameter.default is parameter.empty:
            raise UsageError(f"Missing argument '{option.name}'.")
    if unused:
        raise UsageError(f"Got unexpected extra argument(s) ({' '.join(unused)})")
    return values


def print_document(document: Mapping[str, object]) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
    sys.stdout.flush()


def _converted(option: Option, text: str) -> object:
    mistake = f"Invalid value for '{option.name}': Input should be"
    try:
        # A whole number may be written as 5.0.
        value = option.type(re.sub(r"\.0+\s*$", "", text) if option.type is int else text)
    except ValueError:
        article, kind = ("an", "integer") if option.type is int else ("a", "number")
        cause = f"unable to parse string as {article} {kind}"
        raise UsageError(f"{mistake} a valid {kind}, {cause}") from None
    if option.minimum is not None and isinstance(value, int) and value < option.minimum:
        raise UsageError(f"{mistake} greater than or equal to {option.minimum}")
    return value
