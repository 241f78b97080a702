"""`tallow doctor`"""

from pathlib import Path

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, say_labelled, styled

_STYLES = {"ok": "green", "warning": "yellow", "error": "red"}


def doctor(as_json: AsJson = False) -> int:
    """Check that a run could start here. Spends nothing."""
    from tallow.onboarding.doctor import examine

    checks = examine(Path.cwd())
    is_ready = all(check.level != "error" for check in checks)
    if as_json:
        listed = [{"name": c.name, "level": c.level, "detail": c.detail} for c in checks]
        print_document({"ok": is_ready, "checks": listed})
    else:
        for check in checks:
            level = f"{check.level:<9}", _STYLES[check.level]
            say_labelled(styled(level, (f"{check.name:<16}", "bold")), styled(check.detail))
    return 0 if is_ready else 1
