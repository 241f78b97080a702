"""Read and write one tagged line of the user's crontab. Every other byte is left as it is."""

import os
import re
import shutil
import subprocess
from itertools import takewhile

import psutil

from tallow.system.errors import TallowError
from tallow.system.files import whole_input

_DAEMONS = {"cron", "crond", "cronie", "fcron"}
_ASSIGNMENT = re.compile(r"""\s*(\w+)\s*=\s*(["']?)(.*?)\2\s*""")


def is_installed() -> bool:
    return shutil.which("crontab") is not None


def has_no_daemon() -> bool:
    """Return whether no cron daemon runs. Where others' processes are hidden, nobody can tell."""
    names = {each.pid: each.info["name"] for each in psutil.process_iter(["name"])}
    return 1 in names and _DAEMONS.isdisjoint(names.values())


def variables_for(tag: str) -> dict[str, str]:
    """Return the variables that the table sets above the tagged line."""
    above = takewhile(lambda line: not _is_tagged(line, tag), _read())
    return {found[1]: found[3] for found in map(_ASSIGNMENT.fullmatch, above) if found}


def find_line(tag: str) -> str | None:
    return next((line for line in _read() if _is_tagged(line, tag)), None)


def set_line(tag: str, line: str | None) -> None:
    """Write the tagged line, or remove it if `line` is None."""
    before = _read()
    after = [kept for kept in before if not _is_tagged(kept, tag)]
    if line is not None:
        # cron takes a bare % for the end of the command.
        after.append(line.replace("%", r"\%") + f" # {tag}")
    if after != before:
        done = _crontab("-", stdin="".join(f"{each}\n" for each in after))
        if done.returncode:
            raise TallowError(f"crontab refused the change: {os.fsdecode(done.stderr).strip()}")


def _is_tagged(line: str, tag: str) -> bool:
    return line.endswith(f" # {tag}") and not line.lstrip().startswith("#")


def _read() -> list[str]:
    done = _crontab("-l")
    complaint = os.fsdecode(done.stderr).strip()
    # Any other failure must not read as an empty table, which a write would then make true.
    if done.returncode and "no crontab" not in complaint and "No such file" not in complaint:
        raise TallowError(f"Cannot read your crontab: {complaint}")
    text = os.fsdecode(done.stdout)
    return text.removesuffix("\n").split("\n") if text else []


def _crontab(argument: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
    try:
        with whole_input(os.fsencode(stdin)) as given:
            return subprocess.run(
                ["crontab", argument],
                stdin=given,
                capture_output=True,
                env={**os.environ, "LC_ALL": "C"},
                check=False,
            )
    except FileNotFoundError as error:
        raise TallowError(
            "There is no crontab command. Install cron (on Debian or Ubuntu: apt install cron), "
            "or have another scheduler run `tallow night` or `tallow run` in the project."
        ) from error
