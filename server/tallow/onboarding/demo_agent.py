"""The demo's scripted `command` agent. Its code is real; its token counts are made up."""

import json
import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tallow.budget.usage import DEMO_MODEL

UNHURRIED = "--unhurried"
RULE = "Write a duration in hours and minutes, as in 1h 30m."

_SHOW = """\
from units import MINUTES_PER_HOUR


def show(minutes):
    hours, rest = divmod(minutes, MINUTES_PER_HOUR)
    parts = [f"{count}{unit}" for count, unit in [(hours, "h"), (rest, "m")] if count]
    return " ".join(parts) or "0m"
"""
_TEST_SHOW = """\
import unittest

from show import show


class ShowTest(unittest.TestCase):
    def test_hours_and_minutes(self):
        self.assertEqual([show(90), show(45), show(120)], ["1h 30m", "45m", "2h"])
"""
_READ = """\
import re

from units import MINUTES_PER_HOUR


def read(text):
    parts = re.findall(r"(\\d+) ?([hm])", text)
    return sum(int(count) * (MINUTES_PER_HOUR if unit == "h" else 1) for count, unit in parts)
"""
_READ_REPAIRED = _READ.replace(", text)", ', text.replace("an hour", "1h"))')
_TEST_READ = """\
import unittest

from read import read


class ReadTest(unittest.TestCase):
    def test_figures(self):
        self.assertEqual([read("1h 30m"), read("45m")], [90, 45])

    def test_words(self):
        self.assertEqual(read("an hour and a half"), 90)
"""


@dataclass(frozen=True)
class Scene:
    requests: int
    files: dict[str, str]
    reply: str
    requests_under_cap: int | None = None


# T002 never passes its tests. Each of its sessions is under the story's cap; together they pass it.
SCRIPT = {
    ("T001", "develop"): Scene(
        8, {"show.py": _SHOW, "test_show.py": _TEST_SHOW}, "Added show(), with a test."
    ),
    ("T001", "review"): Scene(4, {}, json.dumps({"verdict": "approve", "findings": []})),
    ("T002", "develop"): Scene(
        14, {"read.py": _READ, "test_read.py": _TEST_READ}, "Added read(), with tests."
    ),
    ("T002", "repair"): Scene(
        14, {"read.py": _READ_REPAIRED}, 'read() now knows "an hour".', requests_under_cap=6
    ),
}


def main() -> None:
    prompt, stage = sys.stdin.buffer.read().decode(), os.environ.get("TALLOW_STAGE", "")
    scene = SCRIPT.get((os.environ.get("TALLOW_STORY", ""), stage)) or _night_scene(stage, prompt)
    if scene is None:
        _say("BLOCKED: The demo's agent has no script for this. Try a project of your own.")
        return
    for number in range(scene.requests):
        time.sleep(_request_seconds(scene, number) if UNHURRIED in sys.argv else 0.1)
        usage = _usage(number) if "TALLOW_STORY" in os.environ else {"input": 940, "output": 35}
        _say(json.dumps({"id": f"request-{number}", "model": DEMO_MODEL, "usage": usage}))
    for name, text in scene.files.items():
        Path(name).write_text(text, encoding="utf-8")
    _say(scene.reply)


def label(minutes: int) -> str:
    return f"{minutes // 60}h {minutes % 60}m"


def _request_seconds(scene: Scene, number: int) -> float:
    """Return a request's delay, longer past the cap so that a person can read the warning."""
    is_over = scene.requests_under_cap is not None and number > scene.requests_under_cap
    return 20 if is_over else 0.4


def _night_scene(stage: str, prompt: str) -> Scene | None:
    """Play a night's model, which labels a timer rightly only once the rule is in its prompt."""
    if stage == "reflect":
        edit = {"op": "add", "content": RULE, "rationale": "The labels were in minutes alone."}
        return Scene(1, {}, json.dumps({"edits": [edit]}))
    if stage == "attempt" and (asked := re.search(r"timer of (\d+) minutes", prompt)):
        return Scene(1, {}, label(int(asked[1])) if RULE in prompt else f"{asked[1]} minutes")
    return None


def _usage(number: int) -> dict[str, int]:
    """Return a request's usage. As in a real session, it reads back all that was cached."""
    return {"input": 310, "output": 2_470, "cache_read": 13_900 * number, "cache_write": 13_900}


def _say(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


if __name__ == "__main__":
    main()
