"""`tallow usage`. Its JSON and CSV are written without rich, which is slow to load."""

import gc
import sys
from datetime import date
from pathlib import Path
from typing import Annotated

from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.progress import scan_progress
from tallow.store.spend import Days
from tallow.system.errors import RefusedError
from tallow.views.usage import (
    GROUPINGS,
    may_have_a_day_cap,
    usage_csv,
    usage_document,
    usage_report,
)


def usage(
    everywhere: Annotated[bool, Option("--all", "Every project, not this one.")] = False,
    since: Annotated[
        str | None, Option("--since", "From this local day on, as 2026-01-31.", "DATE")
    ] = None,
    until: Annotated[
        str | None, Option("--until", "Up to this local day, which is included.", "DATE")
    ] = None,
    by: Annotated[
        str,
        Option("--by", f"A row for each: {', '.join(GROUPINGS)}.", "WHAT"),
    ] = "day",
    as_json: AsJson = False,
    as_csv: Annotated[bool, Option("--csv", "Print the rows as CSV.")] = False,
) -> None:
    if as_json and as_csv:
        raise RefusedError("Choose --json or --csv, not both.")
    if by.lower() not in GROUPINGS:
        raise RefusedError(f"--by takes {', '.join(GROUPINGS)}; not {by!r}.")
    days = Days(_day("--since", since) or date.min, _day("--until", until) or date.max)
    if days.last < days.first:
        raise RefusedError(f"--until {days.last} is before --since {days.first}.")
    gc.disable()  # A scan makes many small objects, and no cycles.
    try:
        with scan_progress() as progress:
            report = usage_report(Path.cwd(), by.lower(), days, progress, everywhere=everywhere)
    finally:
        gc.enable()
    if may_have_a_day_cap(Path.cwd()):
        from tallow.cli.day_warnings import print_day_warnings

        print_day_warnings(Path.cwd())
    if as_json:
        print_document(usage_document(report))
        return
    if as_csv:
        sys.stdout.write(usage_csv(report))
        if not (report.skipped_lines or report.unreadable_logs or report.uncounted_logs):
            return
    from tallow.cli.usage_table import print_omissions, print_usage_table

    if not as_csv:
        print_usage_table(report, everywhere=everywhere)
    print_omissions(report)


def _day(option: str, text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise RefusedError(f"{option} takes a date such as 2026-01-31, not {text!r}.") from None
