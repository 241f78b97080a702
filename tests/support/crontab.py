"""A stand-in for `crontab`, because the real one would edit the developer's own table."""

import os
import subprocess

CRONTAB = """#!/bin/sh
[ "$1" = - ] && exec cat > "$0.table"
[ -e "$0.broken" ] && { echo "permission denied" >&2; exit 1; }
cat "$0.table" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }
"""


def stand_in_crontab(folder):
    """Puts the program in the folder, and returns the file in which it keeps the table."""
    program = folder / "crontab"
    program.write_text(CRONTAB)
    program.chmod(0o755)
    return program.with_suffix(".table")


def run_as_cron(table):
    """Run the table's last line as cron would, and return its exit code."""
    command = table.read_text().splitlines()[-1].split(" ", 5)[5]
    return subprocess.run(["/bin/sh", "-c", command], env={"HOME": os.environ["HOME"]}).returncode
