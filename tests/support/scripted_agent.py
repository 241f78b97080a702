"""A `command` agent that plays a script: {"develop": [session, ...], "repair": ..., "review": ...}.

A key may also be "<story>:<stage>". Each launch plays the next session, and the last one repeats.
A session is a list of steps, each a dictionary with any of: "spend" (input tokens, or a usage),
"shell", "wait_for" (a file name in the script's folder), "say", "report" (a JSON line)
and "exit".

It is started thousands of times, so it does without pathlib and subprocess, which load slowly.
"""

# ruff: noqa: PTH110, PTH118, PTH123
import json
import os
import signal
import sys
import time

DEFAULTS = {
    "review": [[{"spend": 10, "say": '{"verdict": "approve", "findings": []}'}]],
    "develop": [[{"spend": 100, "shell": 'echo work >> "work-$TALLOW_STORY.txt"'}]],
}


def read(path):
    with open(path) as file:
        return file.read()


def append(path, record):
    with open(path, "a") as file:
        file.write(json.dumps(record) + "\n")


def shell(command):
    pid = os.posix_spawn(
        "/bin/sh",
        ["/bin/sh", "-c", command],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)],
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
    )
    if status := os.waitpid(pid, 0)[1]:
        sys.exit(f"{command!r} ended with {os.waitstatus_to_exitcode(status)}.")


def main(folder):
    story, stage = os.environ["TALLOW_STORY"], os.environ["TALLOW_STAGE"]
    script = DEFAULTS | json.loads(read(f"{folder}/script.json"))
    name = next(key for key in (f"{story}:{stage}", stage, "develop") if key in script)
    launches = f"{folder}/launches.jsonl"
    played = sum(json.loads(line)["script"] == name for line in read(launches).splitlines())
    launch = {"script": name, "story": story, "stage": stage, "pid": os.getpid()}
    append(launches, launch | {"prompt": sys.stdin.read()})

    for number, step in enumerate(script[name][min(played, len(script[name]) - 1)]):
        if (spend := step.get("spend")) is not None:
            usage = spend if isinstance(spend, dict) else {"input": spend}
            usage = {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0} | usage
            print(json.dumps({"id": str(number), "usage": usage}), flush=True)
            append(f"{folder}/bill.jsonl", usage)
        if "shell" in step:
            shell(step["shell"])
        while "wait_for" in step and not os.path.exists(os.path.join(folder, step["wait_for"])):
            time.sleep(0.01)
        if "say" in step:
            print(step["say"], flush=True)
        if "report" in step:
            print(json.dumps(step["report"]), flush=True)
        if "exit" in step:
            sys.exit(step["exit"])


if __name__ == "__main__":
    main(sys.argv[1])
