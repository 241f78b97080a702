"""`tallow usage`. Its JSON and CSV are written without rich, which is slow to load."""

import gc
import sys
from datetime import date
from pathlib import Path
from typing import Annotated

from tallow.cli.interface import AsJson, Option, print_document
from tallow.system.errors import RefusedError
from tallow.views.usage import GROUPINGS, usage_csv, usage_document, usage_report


def usage(
    everywhere: Annotated[bool, Option("--all", "Every project, not this one.")] = False,
    since: Annotated[
        str | None, Option("--since", "From this local day on, as 2026-01-31.", "DATE")
    ] = None,
    by: Annotated[
        str, Option("--by", "A row a day, project, model, session or story.", "WHAT")
    ] = "day",
    as_json: AsJson = False,
    as_csv: Annotated[bool, Option("--csv", "Print the rows as CSV.")] = False,
) -> None:
    if as_json and as_csv:
        raise RefusedError("Choose --json or --csv, not both.")
    if by.lower() not in GROUPINGS:
        raise RefusedError(f"--by takes {', '.join(GROUPINGS)}; not {by!r}.")
    gc.disable()  # A scan makes many small objects, and no cycles.
    try:
        report = usage_report(Path.cwd(), everywhere=everywhere, since=_day(since), by=by.lower())
    finally:
        gc.enable()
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


def _day(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise RefusedError(f"--since takes a date such as 2026-01-31, not {text!r}.") from None
