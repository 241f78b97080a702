"""Ask for an export from a path that must stay quick, such as an agent's hook."""

import os
import time

_MARK = "export-due"
_LONGEST_WAIT_SECONDS = 3600


def export_soon(data_directory: str | os.PathLike[str]) -> None:
    """If the export is on, have what the user's own sessions are spending exported shortly.

    Nearly every call costs one `stat`, of a file whose time is when the next may start an export.
    That export waits, and so covers the calls that came in between.
    """
    mark, now = f"{data_directory}/{_MARK}", time.time()
    try:
        # A time further off than any interval comes from a clock that has been set back.
        if now < os.stat(mark).st_mtime <= now + _LONGEST_WAIT_SECONDS:  # noqa: PTH116
            return
    except OSError:
        pass
    from tallow.meter.export.background import start_when_due

    start_when_due(mark)
