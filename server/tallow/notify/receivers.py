"""Find who is to be told: the command and addresses of [notify], and those of the environment."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from tallow.config.load import SETTINGS_FILE, USER_SETTINGS_FILE
from tallow.config.notify import TABLE, Notify, digest
from tallow.config.source import parse_source, read_source_text
from tallow.system.errors import InputError
from tallow.system.places import config_dir

_SCHEME = re.compile(r"[a-z][a-z0-9]{1,19}(?=://)", re.IGNORECASE)
_BETWEEN_ADDRESSES = re.compile(r"[\s,]+(?=\w+://)")


@dataclass(frozen=True)
class Receiver:
    """A command or an address."""

    name: str
    """What messages call it, which gives no token away."""
    address: str = field(default="", repr=False)
    command: Sequence[str] = field(default=(), repr=False)
    folder: str = ""
    """Where the command runs."""

    @property
    def id(self) -> str:
        return digest([self.address, self.folder, *self.command])


def find_receivers(
    root: Path, variable: str, approved: Collection[str] | None = None
) -> list[Receiver]:
    """Return the receivers, even if other settings are mistaken, which is worth a notice.

    With `approved`, the project's file counts only if all its receivers have one of these ids.
    """
    users, projects = table_in(config_dir() / USER_SETTINGS_FILE), table_in(root / SETTINGS_FILE)
    asked_for = {each.id for each in _receivers(projects.command, projects.urls, root)}
    if approved is not None and not asked_for <= {*approved}:
        projects = Notify()
    has_command, has_urls = (name in projects.model_fields_set for name in ("command", "urls"))
    addresses = [*(projects if has_urls else users).urls, *_BETWEEN_ADDRESSES.split(variable)]
    # In the project, the user's own `python -m x` or `./x` would run the project's code.
    command, folder = (projects.command, root) if has_command else (users.command, Path.home())
    return _receivers(command, addresses, folder)


def table_in(path: Path) -> Notify:
    """Return the file's [notify], or an empty one if that cannot be read."""
    with suppress(InputError, ValidationError):
        values = parse_source(path, read_source_text(path)).values
        return Notify.model_validate(values.get(TABLE, {}))
    return Notify()


def _receivers(
    command: tuple[str, ...], addresses: Collection[str], folder: Path
) -> list[Receiver]:
    found = [Receiver("notify.command", command=command, folder=str(folder))] if command else []
    distinct = dict.fromkeys(filter(None, (address.strip(", \t\r\n") for address in addresses)))
    for number, address in enumerate(distinct, 1):
        scheme = _SCHEME.match(address)
        found.append(Receiver(f"address {number}{f' ({scheme[0]})' if scheme else ''}", address))
    return found
