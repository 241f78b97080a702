"""Find the user's own directories, and notice when their disk is full."""

import os
import shutil
from pathlib import Path

import platformdirs

_LEAST_FREE_BYTES = 1 << 20


def data_dir() -> Path:
    if chosen := os.environ.get("TALLOW_DATA_DIR"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("tallow", appauthor=False)


def config_dir() -> Path:
    return platformdirs.user_config_path("tallow", appauthor=False)


def full_disk(*folders: Path) -> str | None:
    """Return a message if one of these folders is on a disk with next to no room."""
    for folder in folders:
        if not folder.exists():
            continue
        disk = shutil.disk_usage(folder)
        # Some network file systems give no figures at all.
        if disk.total and disk.free < _LEAST_FREE_BYTES:
            return f"The disk that holds {folder} is full. Free some space, then resume."
    return None
