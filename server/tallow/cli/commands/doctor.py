"""`tallow doctor`"""

from pathlib import Path

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, say_line, styled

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
            level, name = f"{check.level:<9}", f"{check.name:<16}"
            detail = check.detail.replace("\n", "\n" + " " * len(level + name))
            say_line(styled((level, _STYLES[check.level]), (name, "bold"), detail))
    return 0 if is_ready else 1
