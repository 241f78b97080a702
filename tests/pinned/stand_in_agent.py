"""Stands in for an agent CLI: notes how it was started, and prints one reply in its dialect."""

import json
import os
import re
import sys
from pathlib import Path

REPLY = "SHIPPED"
APPROVAL = '{"verdict": "approve", "findings": []}'
USAGE = {"input_tokens": 100, "output_tokens": 10}
MESSAGE = {
    "id": "m@",
    "model": "pinned",
    "usage": USAGE,
    "content": [{"type": "text", "text": REPLY}],
}
STEP = {"id": "step@", "tokens": {"input": 100, "output": 10}}
# Each @ becomes the number of the launch, so that no two requests share an id.
EVENTS = {
    "claude": [
        {"type": "assistant", "message": MESSAGE},
        {"type": "result", "subtype": "success", "is_error": False, "result": REPLY},
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "thread@"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": REPLY}},
        {"type": "turn.completed", "usage": USAGE},
    ],
    "gemini": [
        {"type": "message", "role": "assistant", "content": REPLY},
        {"type": "result", "status": "success", "stats": {"total_tokens": 110, "input": 100}},
    ],
    "opencode": [
        {"type": "text", "sessionID": "s", "part": {"id": "p1", "text": REPLY}},
        {"type": "step_finish", "sessionID": "s", "part": STEP},
    ],
}


def main(agent, log):
    # Claude Code's input stays open until it has answered.
    prompt = sys.stdin.readline() if agent == "claude" else sys.stdin.read()
    launch = {"argv": sys.argv[3:], "cwd": str(Path.cwd()), "stdin": prompt}
    # Tallow hands files over by naming them, or by leaving them in a folder of its own.
    data = os.environ["TALLOW_DATA_DIR"]
    named = re.findall(re.escape(data) + r'/[^"\n]+', "\n".join([*sys.argv, *os.environ.values()]))
    paths = {each for name in named for each in (Path(name), *Path(name).rglob("*"))}
    launch["files"] = {str(path): path.read_text() for path in sorted(paths) if path.is_file()}
    with log.open("a") as file:
        file.write(json.dumps(launch | {"variables": dict(os.environ)}) + "\n")
    if os.environ["TALLOW_STAGE"] == "develop":
        Path(f"{os.environ['TALLOW_STORY']}.txt").write_text("work\n")
    for event in EVENTS[agent]:
        line = json.dumps(event).replace("@", str(len(log.read_text().splitlines())))
        if os.environ["TALLOW_STAGE"] == "review":
            line = line.replace(json.dumps(REPLY), json.dumps(APPROVAL))
        print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
