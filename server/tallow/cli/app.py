"""Run the command that the command line names, and turn its errors into exit codes.

Nothing slow is imported at the top, so that a command pays only for what its own module loads.
"""

import io
import os
import sys
from itertools import takewhile

from tallow.cli.commands import COMMANDS, load_command
from tallow.cli.interface import (
    HELP,
    VERSION,
    UnknownNameError,
    UsageError,
    options_of,
    print_document,
    read_values,
    split_words,
)
from tallow.system.errors import InputError, RefusedError, TallowError


def run_cli() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        sys.exit(_run(sys.argv[1:] or ["--help"]))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has gone, so the flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (TallowError, OSError) as error:
        _report(error)
        sys.exit(2 if isinstance(error, RefusedError) else 1)


def _run(words: list[str]) -> int | None:
    leading = [*takewhile(lambda word: word.startswith("-"), words)]
    given, rest = split_words(leading, [VERSION, HELP])
    if given:
        from tallow.cli.help import show_commands, show_version

        show = show_version if next(iter(given)) is VERSION else show_commands
        show()
        return 0
    rest += words[len(leading) :]
    if not rest:
        raise UsageError("Missing command.")
    name, *rest = rest
    if name not in COMMANDS:
        raise UnknownNameError(name, COMMANDS, is_option=False)
    command = load_command(name)
    given, positionals = split_words(rest, [*options_of(command).values(), HELP])
    if HELP in given:
        from tallow.cli.help import show_options

        show_options(name, command)
        return 0
    return command(**read_values(command, given, positionals))


def _report(error: Exception) -> None:
    from tallow.cli.help import explain
    from tallow.cli.output import say

    message = explain(error) if isinstance(error, UsageError) else str(error)
    say(message, "red", stderr=True)
    if "--json" in sys.argv:
        problems = error.problems if isinstance(error, InputError) else ()
        listed = [{"path": str(p.path), "line": p.line, "message": p.message} for p in problems]
        print_document({"error": message, "problems": listed})
