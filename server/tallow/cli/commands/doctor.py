"""`tallow doctor`"""

from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson
from tallow.cli.output import console, print_document, say, say_labelled, styled
from tallow.system.posix import exiting_on_signals

_STYLES = {"ok": "green", "warning": "yellow", "error": "red"}
Quick = Annotated[
    bool, typer.Option("--quick", help="Run none of the project's commands or hooks.")
]


def doctor(quick: Quick = False, as_json: AsJson = False) -> int:
    """Check that a run could start here, and try its commands in a copy. Spends nothing."""
    from tallow.onboarding.doctor import examine

    if console(stderr=True).is_terminal and not quick:
        say("Trying the project's commands in a copy. --quick skips that.", "dim", stderr=True)
    with exiting_on_signals():
        checks = examine(Path.cwd(), try_commands=not quick)
    is_ready = all(check.level != "error" for check in checks)
    if as_json:
        listed = [{"name": c.name, "level": c.level, "detail": c.detail} for c in checks]
        print_document({"ok": is_ready, "checks": listed})
    else:
        for check in checks:
            level = f"{check.level:<9}", _STYLES[check.level]
            say_labelled(styled(level, (f"{check.name:<17}", "bold")), styled(check.detail))
    return 0 if is_ready else 1
