"""What the command line says about itself: its help, its version, and advice after a mistake."""

import shutil
import sys
import textwrap
from difflib import get_close_matches
from importlib.metadata import version
from inspect import Parameter

from tallow.cli.commands import COMMANDS, GROUPS
from tallow.cli.interface import (
    HELP,
    VERSION,
    Command,
    Option,
    UnknownNameError,
    UsageError,
    options_of,
)

_ABOUT = "Run coding agents unattended under token budgets. New here? Try: tallow demo"
_HELP_ROW = ("--help -h", HELP.help)
_NARROWEST_TEXT = 30


def show_commands() -> None:
    sections = {"Options": [(VERSION.name, VERSION.help), _HELP_ROW]}
    sections |= {heading: [*group.items()] for heading, group in GROUPS.items()}
    _show("[OPTIONS] COMMAND [ARGS]...", _ABOUT, sections)


def show_options(name: str, command: Command) -> None:
    usage, arguments, options = f"{name} [OPTIONS]", [], []
    for parameter, option in options_of(command).items():
        if not option.is_positional:
            options.append(_option_row(parameter, option))
        elif parameter.default is parameter.empty:
            usage += f" {{{option.name}}}"
            arguments.append((f"* {option.name}", f"{option.help} [required]"))
        else:
            usage += f" [{option.name}]"
            arguments.append((option.name, option.help))
    _show(usage, COMMANDS[name], {"Arguments": arguments, "Options": [*options, _HELP_ROW]})


def show_version() -> None:
    sys.stdout.write(f"tallow {version('tallow')}\n")


def explain(error: UsageError) -> str:
    """Return the error's message, with the names that may have been meant and where to look."""
    message = str(error)
    if isinstance(error, UnknownNameError) and (near := get_close_matches(error.name, error.known)):
        if error.is_option:
            message += f" (Possible options: {', '.join(sorted(near))})"
        else:
            message += f" Did you mean {', '.join(map(repr, near))}?"
    return f"{message}\n`tallow --help` lists commands and options."


def _option_row(parameter: Parameter, option: Option) -> tuple[str, str]:
    least = "" if option.minimum is None else f" [x>={option.minimum}]"
    default = f" [default: {parameter.default}]" if parameter.default else ""
    return f"{option.name} {option.value_name}{least}".rstrip(), option.help + default


def _show(usage: str, summary: str, sections: dict[str, list[tuple[str, str]]]) -> None:
    columns = shutil.get_terminal_size().columns
    indent = max(len(label) for rows in sections.values() for label, _ in rows) + 4
    width = max(columns - indent, _NARROWEST_TEXT)
    lines = [f"Usage: tallow {usage}", "", *textwrap.wrap(summary, indent + width)]
    for heading, rows in sections.items():
        lines += ["", heading] if rows else []
        for label, text in rows:
            first, *others = textwrap.wrap(text, width, break_on_hyphens=False)
            lines += [f"  {label}".ljust(indent) + first, *(" " * indent + each for each in others)]
    sys.stdout.write("\n".join(lines) + "\n")
    sys.stdout.flush()
