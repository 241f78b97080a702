"""A local receiver of notices, for Apprise's json:// and ntfy:// and for `[notify] command`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "t0ken-of-the-receiver"


class Receiver:
    """Listens on the loopback while it is entered. `heard` has the body of each notice it took.

    It first answers with each status in `refusals`, and while `answering` is clear, not at all.
    """

    def __init__(self):
        self.heard, self.refusals, self.answering = [], [], threading.Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = receiver.refusals.pop(0) if receiver.refusals else 200
                if status == 200:
                    receiver.heard.append(body)
                receiver.answering.wait()
                reply = json.dumps({"path": self.path}).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.json_url = f"json://{self.host}/{TOKEN}"
        self.ntfy_url = f"ntfy://{self.host}/{TOKEN}?mode=private&image=no"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def titles(self):
        """Without the project's name."""
        return [notice["title"].partition(": ")[2] for notice in self.heard]


class CommandReceiver:
    """A command that adds each event to a file, and then runs the shell's `then`."""

    def __init__(self, path, then=":"):
        self._path = path
        self.command = ["sh", "-c", f'cat >> "$0"; {then}', str(path)]

    def heard(self):
        lines = self._path.read_text().split("\n")[:-1] if self._path.exists() else []
        return [*map(json.loads, lines)]

    def kinds(self):
        return [event["kind"] for event in self.heard()]
