"""Stands in for Claude Code with a subscription: it prints a reply for each reading in a file.

The file has a list of launches, the last of which repeats. A launch is a list of `unifiedWindows`,
in which null stands for a reply that reports none.
"""

import json
import sys
import time
import uuid
from pathlib import Path


def week(percent, seconds=86_400):
    return {"seven_day": {"utilization": percent / 100, "resetsAt": int(time.time()) + seconds}}


def claude(project, *launches, name="windows.json"):
    """Write the launches, and return the [agent] table that plays them."""
    script = project.agent_folder / name
    script.write_text(json.dumps(launches))
    command = [sys.executable, "-I", "-S", __file__, str(script)]
    return {"name": "claude", "command": command, "sandbox": False}


def say(**event):
    print(json.dumps(event), flush=True)


def main(script):
    launches = json.loads(script.read_text())
    if launches[1:]:
        script.write_text(json.dumps(launches[1:]))
    for windows in launches[0]:
        usage, name = {"input_tokens": 10, "output_tokens": 1}, uuid.uuid4().hex
        message = {"id": name, "model": "claude-haiku-5-5", "usage": usage}
        say(type="assistant", message=message | {"stop_reason": "tool_use"}, request_id=name)
        if windows is not None:
            info = {"status": "allowed", "unifiedWindows": windows}
            say(type="rate_limit_event", rate_limit_info=info)
        time.sleep(0.2 if launches[0][1:] else 0)
    if "--safe-mode" not in sys.argv:
        Path("work.txt").write_text("work\n")
    say(type="result", subtype="success", result='{"verdict": "approve", "findings": []}')


if __name__ == "__main__" and "--print" in sys.argv:
    main(Path(sys.argv[1]))
