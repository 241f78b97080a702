"""A command agent that mends its task only if AGENTS.md has the rule, and logs its own bill.

Its argument is a folder. While that has a file `outage-N` or `hold-N`, launch N fails or waits.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

folder, prompt = Path(sys.argv[1]), sys.stdin.read()
rules = Path("AGENTS.md").read_text() if Path("AGENTS.md").exists() else ""
model = os.environ["TALLOW_MODEL"]
with (folder / "launches.jsonl").open("a") as launches:
    print(json.dumps({"prompt": prompt, "cwd": str(Path.cwd()), "rules": rules}), file=launches)
number = len((folder / "launches.jsonl").read_text().splitlines())

if (outage := folder / f"outage-{number}").exists():
    print(outage.read_text())
    sys.exit(1)
tokens = 10_000 if "Be thorough" in rules else 1_000
usage = {"input": tokens, "output": 0, "cache_read": 0, "cache_write": 0}
with (folder / "bill.jsonl").open("a") as bill:
    print(json.dumps(usage), file=bill)
print(json.dumps({"usage": usage, "model": model}), flush=True)
while (folder / f"hold-{number}").exists():
    time.sleep(0.02)

# The mock model makes a rule of the reason that a trial failed.
has_the_rule = "Mend it" in rules or ("Still failing" in rules and model != "stubborn")
if (has_the_rule or model == "able") and "Touch nothing" not in rules:
    name = re.search(r"part_\w+", prompt)[0]
    Path(f"calc/{name}.py").write_text("RIGHT = True\n")
print("I did what I could.")
