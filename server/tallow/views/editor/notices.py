"""What a notification is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tallow.store.runs import Run
from tallow.views.buttons import Button, ShowReport

Severity = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class Notice:
    """A notification, with its buttons and perhaps a file to open beside it."""

    text: str
    severity: Severity = "info"
    buttons: Sequence[Button] = ()
    opens: Path | None = None


def report_button(run: Run) -> Button:
    return Button("Show report", ShowReport(run.id))
