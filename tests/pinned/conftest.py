import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.pinned.recording import Recording
from tests.support.crontab import stand_in_crontab

PROGRAMS = ("git", "sh", "cat", "env", "true", "false")
PRICES = '[[prices]]\nmodel = "pinned"\ninput = 1000\noutput = 5000\ncache_read = 100\n'


@pytest.fixture(scope="session")
def launcher():
    command = [sys.executable, "-I", "-X", "utf8", Path(__file__).with_name("launcher.py")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env={}, stdin=pipe, stdout=pipe, text=True) as process:
        yield process


@pytest.fixture
def pin(request, project, scratch_user, launcher):
    """A recording named after the test, on a machine with fixed programs and prices, at noon."""
    programs = scratch_user / "bin"
    programs.mkdir()
    for name in PROGRAMS:
        (programs / name).symlink_to(shutil.which(name))
    stand_in_crontab(programs)
    settings = scratch_user / ".config/tallow/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(PRICES)
    kept = ("HOME", "LANG", "TALLOW_DATA_DIR", "GIT_CONFIG_NOSYSTEM")
    env = {name: os.environ[name] for name in kept} | {
        "PATH": str(programs),
        "XDG_CONFIG_HOME": str(scratch_user / ".config"),
        "COLUMNS": "1000",
        "TZ": f"NOON{datetime.now(UTC).hour - 12:+d}",
    }
    name = request.node.name.removeprefix("test_").replace("[", "-").rstrip("]")
    return Recording(name, project, launcher, env)
