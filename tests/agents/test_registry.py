import re
import subprocess
import sys
from pathlib import Path

import pytest

from tallow import agents
from tallow.agents.adapter import adapter_class


@pytest.mark.parametrize("name", agents.NAMES)
def test_each_folder_has_the_parts_that_the_registry_loads(name):
    profile = agents.profile(name)
    assert profile.name == name
    assert adapter_class(name).profile is profile
    assert list(agents.load(name, "activity").narrate(b"")) == []
    if not profile.is_users_program:
        assert agents.load(name, "usage").LOGS({}).watched_paths([])
        conversation = agents.load(name, "conversation")
        assert callable(conversation.logs)
        assert callable(conversation.read)


def test_every_folder_is_registered():
    folders = Path(agents.__file__).parent.glob("*/__init__.py")
    assert {path.parent.name for path in folders} == set(agents.NAMES)


def test_finding_logs_loads_nothing_that_runs_an_agent():
    code = "import sys; from tallow.agents.logs import Logs; Logs({}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert set(re.findall(r"tallow\.agents\.\w+\.(\w+)", loaded)) == {
        "usage",
        "replies",
        "rollout",
        "windows",
    }
