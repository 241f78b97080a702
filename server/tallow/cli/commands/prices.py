"""`tallow prices`, which shows or updates the table of list prices."""

from datetime import datetime
from typing import Annotated

from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import say
from tallow.meter.price_table import download, tables
from tallow.meter.prices import downloaded_table
from tallow.system.errors import RefusedError


def prices(
    update: Annotated[bool, Option("--update", "Download the latest table first.")] = False,
    url: Annotated[
        str | None, Option("--from", "With --update, another address to ask.", "URL")
    ] = None,
    as_json: AsJson = False,
) -> None:
    if url and not update:
        raise RefusedError("--from needs --update.")
    if update:
        download(url, downloaded_table())
    table = tables(downloaded_table())[0]
    source = "downloaded" if table.is_downloaded else "installed"
    day, models = (
        str(datetime.fromtimestamp(table.written_at).astimezone().date()),
        len(table.models),
    )
    if as_json:
        print_document({"source": source, "date": day, "models": models, "updated": update})
        return
    say(f"The price table was {source} on {day}. Models in it: {models:,}.")
    if not update:
        say("`tallow prices --update` downloads the latest.")
