"""What Tallow remembers of the hooks that it installed. It is light, for idle editors."""

from pathlib import Path

import msgspec

from tallow.agents import NAMES
from tallow.system.places import data_dir


class _Dates(msgspec.Struct):
    installed_at: float = 0


def receipts_file(agent: str) -> Path:
    return data_dir() / "hooks" / f"{agent}.json"


def installed_agents() -> dict[str, float]:
    """Return when each agent got the hooks, of those from which Tallow has not removed them."""
    found: dict[str, float] = {}
    for path in sorted((data_dir() / "hooks").glob("*.json")):
        try:
            receipts = msgspec.json.decode(path.read_bytes(), type=dict[str, _Dates])
        except (OSError, msgspec.DecodeError):
            continue
        if path.stem in NAMES and (
            at := max((r.installed_at for r in receipts.values()), default=0)
        ):
            found[path.stem] = at
    return found
