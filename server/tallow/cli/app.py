"""Run the command that the command line names, and turn its errors into exit codes.

Nothing slow is imported at the top, so that a command pays only for what its own module loads.
"""

import io
import json
import os
import sys

import click

from tallow.cli.commands import COMMANDS, GROUPS, load_command
from tallow.cli.for_editor import is_for_editor, read_variable
from tallow.cli.interface import parameters_of, print_document
from tallow.system.errors import InputError, RefusedError, TallowError
from tallow.system.versions import why_sqlite_is_too_old
from tallow.views.advice import in_editor


class _Commands(click.Group):
    """The commands, each loaded only when it is asked for."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cause := why_sqlite_is_too_old():
            raise TallowError(cause)
        command = load_command(cmd_name)
        return click.Command(
            cmd_name, callback=command, params=parameters_of(command), help=COMMANDS[cmd_name]
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([*group.items()])


@click.group("tallow", _Commands, commands=[*map(click.Command, COMMANDS)])
@click.version_option(None, package_name="tallow", message="tallow %(version)s")
def _tallow() -> None:
    """Run coding agents unattended under token budgets. New here? Try: tallow demo"""


def run_cli() -> None:
    read_variable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        words, helps = sys.argv[1:] or ["--help"], ["--help", "-h"]
        with _tallow.make_context("tallow", words, help_option_names=helps) as context:
            sys.exit(_tallow.invoke(context))
    except click.exceptions.Exit as ending:
        sys.exit(ending.exit_code)
    except click.UsageError as error:
        _report(f"{error.format_message()}\n`tallow --help` lists commands and options.", error)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has gone, so the flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (TallowError, OSError) as error:
        _report(str(error), error)
        sys.exit(2 if isinstance(error, RefusedError) else 1)


def _report(message: str, error: Exception) -> None:
    from tallow.cli.output import say

    if is_for_editor.get():
        sys.stderr.write(f"{json.dumps(in_editor(message)._asdict())}\n")
    else:
        say(message, "red", stderr=True)
    if "--json" in sys.argv:
        problems = error.problems if isinstance(error, InputError) else ()
        listed = [{"path": str(p.path), "line": p.line, "message": p.message} for p in problems]
        print_document({"error": message, "problems": listed})
