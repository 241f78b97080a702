"""The `tallow` command line: its commands, and what an error becomes."""

import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from tallow.cli.commands import (
    adopt,
    answer,
    backlog,
    budget,
    demo,
    doctor,
    harvest,
    init,
    journal,
    lsp,
    night,
    prune,
    resume,
    run,
    runs,
    schedule,
    status,
    stop,
    sweep,
    undo,
    usage,
)
from tallow.cli.output import print_document, say
from tallow.system.errors import InputError, RefusedError, TallowError

_COMMANDS: dict[str, list[Callable[..., int | None]]] = {
    "Getting started": [demo.demo, init.init, doctor.doctor],
    "Running": [run.run, sweep.sweep, night.night, schedule.schedule],
    "Steering": [resume.resume, answer.answer, stop.stop, budget.budget],
    "What nights learn": [harvest.harvest, adopt.adopt, undo.undo],
    "Looking": [status.status, usage.usage, runs.runs, journal.journal, backlog.backlog],
    "Housekeeping": [prune.prune],
    "Editors": [lsp.lsp],
}


def run_cli() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        sys.exit(build_app()(sys.argv[1:] or ["--help"], prog_name="tallow", standalone_mode=False))
    except typer.TyperException as error:
        _report(error, f"{error.format_message()}\n`tallow --help` lists commands and options.")
        sys.exit(2)
    except (TallowError, OSError) as error:
        _report(error, str(error))
        sys.exit(2 if isinstance(error, RefusedError) else 1)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Run coding agents unattended under token budgets. New here? Try: tallow demo",
        callback=_common_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, commands in _COMMANDS.items():
        for command in commands:
            app.command(rich_help_panel=panel)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"tallow {version('tallow')}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def _report(error: Exception, message: str) -> None:
    say(message, "red", stderr=True)
    if "--json" in sys.argv:
        problems = error.problems if isinstance(error, InputError) else ()
        listed = [{"path": str(p.path), "line": p.line, "message": p.message} for p in problems]
        print_document({"error": message, "problems": listed})
