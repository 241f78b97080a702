"""Install, find and remove a daily launchd agent, which unlike a cron job can use the Keychain."""

import plistlib
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from xml.parsers.expat import ExpatError

from tallow.system import posix
from tallow.system.clock import TimeOfDay
from tallow.system.deadline import Deadline
from tallow.system.errors import TallowError
from tallow.system.files import write_atomically

# launchd gives a job that is running 20 seconds to end.
_UNLOAD_SECONDS = 25


def is_the_scheduler() -> bool:
    return sys.platform == "darwin"


def install(label: str, at: TimeOfDay, argv: Sequence[str], log: Path) -> None:
    if _launchctl("print", _domain()).returncode:
        raise TallowError("launchd runs your jobs only while you are logged in at this Mac itself.")
    definition = {
        "Label": label,
        "ProgramArguments": list(argv),
        "StartCalendarInterval": {"Hour": at.hour, "Minute": at.minute},
        "StandardOutPath": str(log),
        "StandardErrorPath": str(log),
        # A job of no type has its use of the processor and the disk held back.
        "ProcessType": "Interactive",
    }
    remove(label)
    write_atomically(_file(label), plistlib.dumps(definition))
    # launchd refuses a label that was disabled, even after its file has gone.
    _launchctl("enable", f"{_domain()}/{label}")
    if (done := _launchctl("bootstrap", _domain(), str(_file(label)))).returncode:
        _file(label).unlink()
        raise TallowError(f"launchd refused the job, so none is scheduled: {done.stderr.strip()}")


def find(label: str) -> TimeOfDay | None:
    try:
        interval = plistlib.loads(_file(label).read_bytes())["StartCalendarInterval"]
        return TimeOfDay(interval["Hour"], interval["Minute"])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, ExpatError) as error:
        raise TallowError(f"{_file(label)} has no daily time. Schedule the job again.") from error


def remove(label: str) -> None:
    if is_loaded(label):
        done, deadline = _launchctl("bootout", f"{_domain()}/{label}"), Deadline(_UNLOAD_SECONDS)
        while is_loaded(label):
            if deadline.passed():
                raise TallowError(f"launchd did not let go of {label}: {done.stderr.strip()}")
            time.sleep(0.1)
    _file(label).unlink(missing_ok=True)


def is_loaded(label: str) -> bool:
    return not _launchctl("print", f"{_domain()}/{label}").returncode


def _file(label: str) -> Path:
    return Path.home() / "Library/LaunchAgents" / f"{label}.plist"


def _domain() -> str:
    return f"gui/{posix.user_id()}"


def _launchctl(*args: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["launchctl", *args], capture_output=True, text=True, errors="replace", check=False
        )
    except FileNotFoundError as error:
        raise TallowError("launchctl was not found. Add /bin to PATH.") from error
