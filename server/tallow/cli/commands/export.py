"""`tallow export`, which sends the ledger's sums to a team's collector."""

from typing import Annotated

from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import say
from tallow.meter.export import exporter
from tallow.store.database import Store


def export(
    everything: Annotated[
        bool, Option("--all", "Send every series again, however old. That counts nothing twice.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    with Store() as store:
        host, series = exporter.export(store, by_hand=True, everything=everything)
    if as_json:
        print_document({"collector": host, "series": series})
    else:
        say(f"The collector at {host} is up to date. Series sent: {series:,}.")
