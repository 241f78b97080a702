"""The real CLIs of Task Master, Backlog.md and Beads, with a scratch home and no telemetry.

This build of `bd` keeps its issues in a Dolt server, which no registry has. Dolt speaks MySQL, so
MySQL stands in, behind a relay that turns Dolt's version-control calls into ones that do nothing.
"""

import getpass
import itertools
import json
import os
import re
import select
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.project import wait_for

_MODULES = Path(__file__).parents[1] / "e2e/trackers/node_modules"
_DOLT_CALL = re.compile(rb"CALL DOLT_(?:ADD|COMMIT)\(")
_DATABASES = 4
_DOLT_TABLES = (
    "dolt_ignore (pattern VARCHAR(200) PRIMARY KEY, ignored BOOL)",
    "dolt_status (table_name TEXT, staged BOOL, status TEXT)",
    "dolt_remotes (name TEXT, url TEXT)",
)


def run(root, *argv):
    variables = {"HOME": os.environ["HOME"], "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    variables |= {"TASKMASTER_SKIP_AUTO_UPDATE": "1", "DO_NOT_TRACK": "1", "CI": "1"}
    done = subprocess.run(
        argv, cwd=root, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{argv}\n{done.stdout}{done.stderr}"
    return done.stdout


def installed(path):
    assert path.exists(), f"{path} is missing: use `make e2e-tools`."
    return str(path)


def task_master_command():
    node = os.environ.get("AGENT_NODE") or "node"
    return [node, installed(_MODULES / "task-master-ai/dist/task-master.js")]


TASK_MASTER_SETTINGS = {".taskmaster/config.json": '{"global": {"anonymousTelemetry": false}}'}


def ask_task_master(root, *args):
    said = run(root, *task_master_command(), *args, "--format=json")
    return json.JSONDecoder().raw_decode(said, re.search(r"^\{", said, re.MULTILINE).start())[0]


def backlog_command():
    return installed(_MODULES / "backlog.md-linux-x64/backlog")


def ask_backlog(root, *args):
    """Return the ids that `backlog task list` gives."""
    listed = json.loads(run(root, backlog_command(), "task", "list", *args, "--json"))
    return [task["id"] for task in listed["tasks"]]


class Beads:
    def __init__(self, program, port):
        self.program, self._port, self._numbers = program, port, itertools.count()

    def adopt(self, root):
        """Give the project a database that has what its export has."""
        export = root / ".beads/issues.jsonl"
        text = export.read_bytes()
        export.unlink()
        server = f"--server-port={self._port}", f"--database=beads{next(self._numbers)}"
        run(root, self.program, "init", "--prefix=hive", *server, "--skip-hooks", "--skip-agents")
        export.write_bytes(text)
        run(root, self.program, "import")

    def ids(self, root, *args):
        said = run(root, self.program, *args, "--limit=0", "--json")
        return [each["id"] for each in json.loads(said)]

    def closed(self, root):
        return {*self.ids(root, "list", "--status=closed")}


@contextmanager
def beads_server():
    program = os.environ.get("BEADS") or shutil.which("bd")
    assert program, "Put bd and mysqld in one folder on PATH, or set BEADS to that bd."
    with tempfile.TemporaryDirectory() as folder:
        mysqld = [installed(Path(program).with_name("mysqld")), "--no-defaults"]
        mysqld += [f"--datadir={folder}/data", f"--user={getpass.getuser()}", "--skip-log-bin"]
        mysqld += ["--innodb-flush-method=nosync", "--innodb-doublewrite=OFF"]
        subprocess.run([*mysqld, "--initialize-insecure"], check=True, capture_output=True)
        Path(folder, "init.sql").write_text(
            "".join(
                f"CREATE DATABASE IF NOT EXISTS beads{n};\nCREATE TABLE beads{n}.{table};\n"
                for n in range(_DATABASES)
                for table in _DOLT_TABLES
            )
        )
        mysqld += [f"--init-file={folder}/init.sql", f"--socket={folder}/sql", "--skip-networking"]
        mysqld += [f"--log-error={folder}/log.err", "--mysqlx=0", "--performance-schema=0"]
        log = Path(folder, "log.err")
        with (
            subprocess.Popen([*mysqld, "--sql-mode="]) as server,
            socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as relay,
        ):
            relay.target, relay.daemon_threads = f"{folder}/sql", True
            threading.Thread(target=relay.serve_forever, daemon=True).start()
            try:
                wait_for(lambda: log.exists() and "ready for connections" in log.read_text())
                yield Beads(program, relay.server_address[1])
            finally:
                relay.shutdown()
                server.kill()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as server, suppress(ConnectionError):
            server.connect(self.server.target)
            while True:
                for end in select.select([self.request, server], [], [])[0]:
                    if not (data := end.recv(1 << 20)):
                        return
                    if end is server:
                        self.request.sendall(data)
                    else:  # The length stays, since each packet states its own.
                        server.sendall(
                            _DOLT_CALL.sub(lambda call: b"DO CONCAT(".rjust(len(call[0])), data)
                        )
