"""What scripts rely on in every command: how its options are declared, and its JSON written.

A command is a function whose parameters are annotated with `Option`s, and click parses them.
typer does the same job, but takes longer to load than a quick command takes to run.
"""

import inspect
import json
import re
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import click

Command = Callable[..., int | None]
"""A command returns its exit code, and None means 0."""


class Option(NamedTuple):
    """An option such as `--story`, or a positional argument if its name has no dashes."""

    name: str
    help: str
    value_name: str = ""
    """What the help calls its value. An option without one is a switch."""
    type: Callable[[str], object] = str
    repeats: bool = False
    may_be_bare: bool = False
    """Whether a missing value arrives as "", for the command to explain."""


class Count(click.IntRange):
    """A whole number with a minimum, which may be written as 5.0."""

    name = "whole number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        value = re.sub(r"\.0+\s*$", "", str(value))
        return super().convert(value, param, ctx)


AsJson = Annotated[bool, Option("--json", "Print one JSON document.")]
Detach = Annotated[bool, Option("--detach", "Return at once, while the run goes on.")]
Until = Annotated[
    str | None,
    Option("--until", "Stop at this local time, and start no story that would not fit.", "HH:MM"),
]
RunName = Annotated[
    str | None, Option("RUN", "A run's id, or the start of one. Default: the latest.")
]


def parameters_of(command: Command) -> list[click.Parameter]:
    return [*map(_parameter, inspect.signature(command).parameters.values())]


def print_document(document: Mapping[str, object]) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
    sys.stdout.flush()


def _parameter(declared: inspect.Parameter) -> click.Parameter:
    option: Option = declared.annotation.__metadata__[0]
    is_required = declared.default is declared.empty
    common: dict[str, Any] = {"help": option.help, "required": is_required}
    common |= {} if is_required else {"default": declared.default}
    if not option.name.startswith("-"):
        label = option.name if is_required else f"[{option.name}]"
        return click.Argument([declared.name], metavar=label, type=option.type, **common)
    if option.value_name:
        common |= {"metavar": option.value_name, "type": option.type, "multiple": option.repeats}
    if option.may_be_bare:
        common["flag_value"] = ""
    names, has_default = [option.name, declared.name], bool(declared.default)
    return click.Option(names, is_flag=not option.value_name, show_default=has_default, **common)
