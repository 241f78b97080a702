"""`tallow usage`"""

from typing import Annotated

import typer

from tallow.cli.options import AsJson


def usage(
    everywhere: Annotated[bool, typer.Option("--all", help="Every project, not this one.")] = False,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="From this local day on, as 2026-01-31.")
    ] = None,
    by: Annotated[
        str, typer.Option(metavar="WHAT", help="A row a day, project, model, session or story.")
    ] = "day",
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the rows as CSV.")] = False,
) -> None:
    """Show what agents have spent: in Tallow's runs, and in your own sessions."""
    from tallow.cli.usage_report import show_usage

    show_usage(everywhere=everywhere, since=since, by=by, as_json=as_json, as_csv=as_csv)
