"""A `command` agent that plays a script: {"develop": [session, ...], "repair": ..., "review": ...}.

A key may also be "<story>:<stage>". Each launch plays the next session, and the last one repeats.
A session is a list of steps, each a dictionary with any of: "spend" (input tokens, or a usage),
"shell", "wait_for" (a file name in the script's folder), "say", "report" (a JSON line)
and "exit".
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

DEFAULTS = {
    "review": [[{"spend": 10, "say": '{"verdict": "approve", "findings": []}'}]],
    "develop": [[{"spend": 100, "shell": 'echo work >> "work-$TALLOW_STORY.txt"'}]],
}


def append(path, record):
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


def main(folder):
    story, stage = os.environ["TALLOW_STORY"], os.environ["TALLOW_STAGE"]
    script = DEFAULTS | json.loads((folder / "script.json").read_text())
    name = next(key for key in (f"{story}:{stage}", stage, "develop") if key in script)
    launches = folder / "launches.jsonl"
    played = sum(json.loads(line)["script"] == name for line in launches.read_text().splitlines())
    launch = {"script": name, "story": story, "stage": stage, "pid": os.getpid()}
    append(launches, launch | {"prompt": sys.stdin.read()})

    for number, step in enumerate(script[name][min(played, len(script[name]) - 1)]):
        if (spend := step.get("spend")) is not None:
            usage = spend if isinstance(spend, dict) else {"input": spend}
            usage = {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0} | usage
            print(json.dumps({"id": str(number), "usage": usage}), flush=True)
            append(folder / "bill.jsonl", usage)
        if "shell" in step:
            subprocess.run(step["shell"], shell=True, check=True, stdout=sys.stderr)
        while "wait_for" in step and not (folder / step["wait_for"]).exists():
            time.sleep(0.01)
        if "say" in step:
            print(step["say"], flush=True)
        if "report" in step:
            print(json.dumps(step["report"]), flush=True)
        if "exit" in step:
            sys.exit(step["exit"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
