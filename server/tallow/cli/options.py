"""Arguments and options that several commands share."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once, while the run goes on.")]
RunName = Annotated[
    str | None,
    typer.Argument(metavar="RUN", help="A run's id, or the start of one. Default: the latest."),
]
