"""Write down what Tallow does in a project, and compare it with the file in recorded/.

`TALLOW_PIN=write pytest tests/pinned` records afresh. Read the diff before committing it.
`TALLOW_PIN=executable` compares as usual, but starts the installed program for every command.
"""

import difflib
import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.pinned.tidy import UUID, decoded, laid_out, steady, unpadded
from tests.support.night_world import PROSE
from tests.support.project import TALLOW, wait_for

# Read on import, since each test runs with the environment cleared.
MODE = os.environ.get("TALLOW_PIN")
RECORDED = Path(__file__).with_name("recorded")
PATIENCE_SECONDS = 30
QUERIES = {
    # A session may run on into the next quarter of an hour.
    "tallies": "SELECT session_id, model, sum(requests), sum(input), sum(output), sum(cache_read),"
    " sum(cache_write) FROM tallies GROUP BY 1, 2",
    "totals": "SELECT scope, iif(scope = 'run', name, '') AS name, model,"
    " sum(requests), sum(input), sum(output), sum(cache_read),"
    " sum(cache_write), sum(estimated) FROM totals WHERE requests GROUP BY 1, 2, 3",
    # What a request's other columns say shows in its dollars.
    "ledger": "SELECT source, request_id, session_id, ts, model, input, output, cache_read,"
    " cache_write, estimated, own FROM ledger",
}


class Recording:
    """The text of one pinned file, built up section by section."""

    def __init__(self, name, project, launcher, env):
        self.project, self.launcher, self.env = project, launcher, env
        self.file = RECORDED / f"{name}.txt"
        self.expected = self.file.read_text() if self.file.exists() else ""
        self.sections = []
        self.data = Path(env["TALLOW_DATA_DIR"])
        self.is_patient = MODE != "write"
        self.aliases = {PROSE: "<prose> "}
        self.commits = set()
        scratch = project.root.parent
        for place, alias in {
            sys.executable: "<python>",
            Path(__file__).parents[1]: "<tests>",
            self.data: "<data>",
            env["HOME"]: "<home>",
            scratch: "<scratch>",
            re.sub("[^A-Za-z0-9]", "-", str(scratch)): "<scratch>",
        }.items():
            for spelling in (shlex.quote, quote, str):
                self.aliases[spelling(str(place))] = alias

    def run(self, command):
        """Run a command line, and return its exit code and its two outputs."""
        args, root = shlex.split(command), self.project.root
        if MODE == "executable":
            done = subprocess.run(
                [TALLOW, *args], cwd=root, env=self.env, capture_output=True, text=True
            )
            return done.returncode, done.stdout, done.stderr
        outputs = {name: str(root.parent / name) for name in ("stdout", "stderr")}
        request = {"args": args, "cwd": str(root), "env": self.env, **outputs}
        print(json.dumps(request), file=self.launcher.stdin, flush=True)
        code = int(self.launcher.stdout.readline())
        return code, *(Path(path).read_text() for path in outputs.values())

    def tallow(self, *commands):
        """Run each command line, and note what it gave."""
        for command in commands:
            code, output, errors = self.run(command)
            if f"  {self.project.root}  " in output:
                # This table's columns are as wide as the path.
                output = re.sub("  +", "  ", output)
            self.note(f"tallow {command} -> exit {code}", decoded(unpadded(output)))
            if errors:
                self.note("stderr", errors)

    def both(self, *commands):
        """Run each command line for its text, and again for its JSON."""
        for command in commands:
            self.tallow(command, f"{command} --json")

    def note(self, title, content):
        self.sections.append(self._section(title, content))

    def note_lines(self, title, text):
        """Note lines whose order means nothing."""
        self._learn_ids()
        self.note(title, "\n".join(sorted(self._clean(text).splitlines())))

    def files(self, folder, *patterns):
        for pattern in patterns:
            # A run's id is random, so files are ordered by the names that they are given here.
            found = [
                self._section(f"file {p}", decoded(p.read_text())) for p in folder.glob(pattern)
            ]
            self.sections += sorted(found) or [self._section(f"no file {pattern}", "")]

    def prompts(self):
        for launch in self.project.launches():
            self.note(f"prompt of {launch['story']} to {launch['stage']}", launch["prompt"])

    def repository(self):
        git = self.project.git
        self.note("commits", git("log", "--format=%B", "--name-status"))
        self.note("uncommitted", git("status", "--porcelain"))
        self.note_lines("refs", git("for-each-ref", "--format=%(refname)"))

    def store(self, *tables, with_settings=False):
        """Note the rows of these tables, or of all that have any, under their columns' names."""
        self._learn_ids()
        made = self.query("SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name")
        for table, sql in made:
            if tables and table not in tables:
                continue
            if not (rows := self.query(QUERIES.get(table, f"SELECT * FROM {table}"))):
                continue
            left_out = () if with_settings else ("settings", "agent_settings")
            names = [name for name in rows[0].keys() if name not in left_out]  # noqa: SIM118
            cells = ([_cell(name, row[name]) for name in names] for row in rows)
            lines = [self._clean(json.dumps(row, ensure_ascii=False)) for row in cells]
            if "WITHOUT ROWID" in sql:
                lines.sort()
            self.note(f"table {table}: {', '.join(names)}", "\n".join(lines))

    def query(self, sql):
        if not (database := self.data / "tallow.db").exists():
            return []
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.row_factory = sqlite3.Row
            return connection.execute(sql).fetchall()

    def wait_for_requests(self, count):
        wait_for(lambda: len(self.query("SELECT 1 FROM ledger")) >= count)

    def note_when_settled(self, title, observe, quiet_seconds):
        """Note what `observe` returns once a server that works in the background has caught up.

        That is when it matches the recording or, failing that, when it has stopped changing.
        """
        recorded = re.split("(?m)^(?==== )", self.expected)[1:]
        expected = recorded[len(self.sections) :][:1]
        patience = PATIENCE_SECONDS if self.is_patient else quiet_seconds
        seen, changed_at = None, time.monotonic()
        while [seen] != expected and time.monotonic() - changed_at < patience:
            time.sleep(0.1 if seen else 0)
            if (now := self._section(title, observe())) != seen:
                seen, changed_at = now, time.monotonic()
        # Once the test is bound to fail, it need not wait long for each later section.
        self.is_patient &= [seen] == expected
        self.sections.append(seen)

    def compare(self):
        text = "".join(self.sections)
        if MODE == "write":
            self.file.write_text(text)
        elif text != self.expected:
            lines = self.expected.splitlines(keepends=True), text.splitlines(keepends=True)
            diff = "".join(difflib.unified_diff(*lines, f"recorded/{self.file.name}", "now"))
            advice = "If this is meant, record it with TALLOW_PIN=write."
            pytest.fail(f"{diff}\n{advice}", pytrace=False)

    def _section(self, title, content):
        self._learn_ids()
        if not isinstance(content, str):
            content = laid_out(content, self._clean)
        return self._clean(f"=== {title}\n{content}".rstrip() + "\n\n")

    def _learn_ids(self):
        """Number runs and sessions as they come, so that a recording still tells them apart."""
        for number, (run,) in enumerate(self.query("SELECT id FROM runs ORDER BY rowid"), 1):
            self.aliases.setdefault(run, f"<run{number}>")
        for number, (name,) in enumerate(self.query("SELECT id FROM sessions ORDER BY rowid"), 1):
            if re.fullmatch(UUID, name):
                self.aliases |= dict.fromkeys((name, name[:8]), f"<session{number}>")
        self.commits.update(self.project.git("rev-list", "--all", "--reflog").split())

    def _clean(self, text):
        for spelling, alias in self.aliases.items():
            text = text.replace(spelling, alias)
        for commit in self.commits:
            text = re.sub(rf"\b{commit[:7]}[0-9a-f]*", "<commit>", text)
        return steady(text)


def _cell(column, value):
    if column == "pid" and value:
        return "<pid>"
    return repr(value) if isinstance(value, bytes) else decoded(value)
