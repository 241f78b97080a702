import subprocess
import sys

SCRIPT = """
import sys
from lsprotocol import types
from tallow.lsp.start import new_server

def loaded(*names): print(sorted(name for name in names if name in sys.modules))

server = new_server()
params = types.InitializeParams(capabilities=types.ClientCapabilities())
list(server.protocol.lsp_initialize(params))
loaded("pydantic", "ruamel.yaml", "markdown_it", "tomlkit", "tallow.runs", "tallow.store")
server.protocol.fm.features["initialized"](None)
loaded("tallow.store", "tallow.agents.contract", "tallow.night", "ruamel.yaml", "markdown_it")
"""


def test_initialize_is_answered_before_tallow_loads_and_engines_wait_for_a_command():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == ["[]", "['tallow.store']"]
