"""`tallow init`, `doctor` and `lsp`, which get a project and an editor ready."""

from pathlib import Path
from typing import Annotated

from tallow.cli.for_editor import is_for_editor, worded
from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import console, say, say_labelled, styled
from tallow.onboarding.doctor import examine
from tallow.onboarding.init import init_project
from tallow.runs.project import find_project
from tallow.system.errors import RefusedError
from tallow.system.posix import exiting_on_signals
from tallow.views.advice_forms import FINDINGS

_STYLES = {"ok": "green", "warning": "yellow", "error": "red"}


def init(
    no_import: Annotated[
        bool, Option("--no-import", "Leave out the settings of bmad-loop and SkillOpt-Sleep.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    result = init_project(find_project(Path.cwd()).root, import_settings=not no_import)
    if as_json:
        print_document({"path": str(result.path), "created": result.created, "notes": result.notes})
        return
    say(f"Wrote {result.path}" if result.created else f"{result.path} exists, and was left alone.")
    for note in result.notes:
        say(note)
    if result.created:
        say("Next: `tallow doctor` checks the set-up, and `tallow run` starts on the backlog.")


def doctor(
    quick: Annotated[
        bool, Option("--quick", "Run none of the project's commands or hooks.")
    ] = False,
    notify: Annotated[bool, Option("--notify", "Send a test notice to each receiver.")] = False,
    as_json: AsJson = False,
) -> int:
    if console(stderr=True).is_terminal and not quick:
        say("Trying the project's commands in a copy. --quick skips that.", "dim", stderr=True)
    with exiting_on_signals():
        checks = examine(Path.cwd(), try_commands=not quick, send_a_test=notify)
    is_ready = all(check.level != "error" for check in checks)
    if as_json:
        listed = [{"name": c.name, "level": c.level, "detail": c.detail} for c in checks]
        print_document({"ok": is_ready, "checks": listed})
    else:
        if notify and is_for_editor.get():  # There it is a command of its own, in a small panel.
            checks = [each for each in checks if each.name == "notify"] or checks
        for check in checks:
            level = f"{check.level:<9}", _STYLES[check.level]
            detail = "\n".join(worded(line, FINDINGS) for line in check.detail.split("\n"))
            say_labelled(styled(level, (f"{check.name:<17}", "bold")), styled(detail))
    return 0 if is_ready else 1


def lsp() -> None:
    """Refuse, since the entry point starts the server itself unless there are more words."""
    raise RefusedError("Start the language server with exactly `tallow lsp`.")
