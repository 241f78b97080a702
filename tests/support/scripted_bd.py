"""Stands in for `bd` 1.0 and its embedded database, which no registry has.

As in its source, every work tree uses the main one's database, and any command may rewrite the
export there and stage it, at most once a minute. Files in the database's folder script failures.
"""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path


def main(command, *args):
    common = git("rev-parse", "--path-format=absolute", "--git-common-dir")
    folder = Path(common).parent / ".beads/embeddeddolt"
    database, export = folder / "issues", folder.with_name("issues.jsonl")
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    if (refusal := folder / f"no-{command}").exists():
        print("locked", file=sys.stderr)
        sys.exit(int(refusal.read_text()))
    if command == "export":
        print(database.read_text(), end="")
    else:
        issues = [json.loads(line) for line in database.read_text().splitlines()]
        # It takes a part of an id for the whole.
        named = min((each for each in issues if args[-1] in each["id"]), key=lambda i: len(i["id"]))
        named["status"] = "closed" if command == "close" else args[0].removeprefix("--status=")
        database.write_text("".join(f"{json.dumps(each)}\n" for each in issues))
    is_due = not (folder / "exported").exists() or "BD_EXPORT_INTERVAL" in os.environ
    if is_due and os.environ.get("BD_EXPORT_AUTO") != "false":
        (folder / "exported").touch()
        export.write_text(database.read_text())
        if os.environ.get("BD_EXPORT_GIT_ADD") != "false":
            git("-C", export.parent, "add", export)


def git(*args):
    own = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return subprocess.check_output(["git", *args], env=own, text=True).strip()


if __name__ == "__main__":
    main(*sys.argv[1:])
