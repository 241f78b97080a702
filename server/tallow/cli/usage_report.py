"""Showing the usage report. It needs no typer, and only its table needs rich."""

import argparse
import gc
import json
import sys
from datetime import date
from pathlib import Path

from tallow.system.errors import RefusedError, TallowError
from tallow.views.usage import GROUPINGS, usage_csv, usage_document, usage_report


def show_usage(
    *, everywhere: bool, since: str | None, by: str, as_json: bool, as_csv: bool
) -> None:
    if as_json and as_csv:
        raise RefusedError("Choose --json or --csv, not both.")
    if by.lower() not in GROUPINGS:
        raise RefusedError(f"--by takes {', '.join(GROUPINGS)}; not {by!r}.")
    report = usage_report(Path.cwd(), everywhere=everywhere, since=_day(since), by=by.lower())
    if as_json:
        sys.stdout.write(json.dumps(usage_document(report), indent=2) + "\n")
        return
    if as_csv:
        sys.stdout.write(usage_csv(report))
        if not (report.skipped_lines or report.unreadable_logs):
            return
    from tallow.cli.usage_table import print_omissions, print_usage_table

    if not as_csv:
        print_usage_table(report, everywhere=everywhere)
    print_omissions(report)


def show_usage_quickly(arguments: list[str]) -> bool:
    """False for help and for any mistake, which are left to the full command line to explain."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for flag, name in (("--all", "everywhere"), ("--json", "as_json"), ("--csv", "as_csv")):
        parser.add_argument(flag, dest=name, action="store_true")
    parser.add_argument("--since")
    parser.add_argument("--by", default="day")
    gc.disable()  # A scan makes many small objects, and no cycles.
    try:
        options, unknown = parser.parse_known_args(arguments)
        if not unknown:
            show_usage(**vars(options))
    except (argparse.ArgumentError, TallowError, OSError, UnicodeEncodeError):
        return False
    except KeyboardInterrupt:
        sys.exit(130)
    return not unknown


def _day(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise RefusedError(f"--since takes a date such as 2026-01-31, not {text!r}.") from None
