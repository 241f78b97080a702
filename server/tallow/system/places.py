"""The user's own directories."""

import os
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    if chosen := os.environ.get("TALLOW_DATA_DIR"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("tallow", appauthor=False)


def config_dir() -> Path:
    return platformdirs.user_config_path("tallow", appauthor=False)
