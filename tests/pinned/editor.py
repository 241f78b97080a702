"""A bare LSP client of the real `tallow lsp`, which keeps each message as the JSON that came."""

import itertools
import json
import subprocess
import threading
from contextlib import contextmanager

from tests.support.project import TALLOW, wait_for

PLAIN = {"window": {"showDocument": {"support": True}}}
COCKPIT = PLAIN | {"experimental": {"tallowCockpit": True, "tallowDiffs": True}}
STATE = ("tallow/status", "textDocument/publishDiagnostics")
ENDINGS = "SELECT 1 FROM journal WHERE kind IN ('run-finished', 'run-paused', 'run-stopped')"
QUESTION = "window/showMessageRequest"


@contextmanager
def open_editor(pin, capabilities=COCKPIT):
    root, pipe = pin.project.root, subprocess.PIPE
    command = [TALLOW, "lsp"]
    with subprocess.Popen(command, cwd=root, env=pin.env, stdin=pipe, stdout=pipe) as server:
        editor = Editor(pin, server)
        try:
            folders = [{"uri": root.as_uri(), "name": root.name}]
            start = {"processId": None, "capabilities": capabilities, "workspaceFolders": folders}
            editor.started = editor.request("initialize", start)
            editor.send(method="initialized", params={})
            wait_for(lambda: editor.state)
            yield editor
        finally:
            server.kill()
            editor.listener.join()


class Editor:
    def __init__(self, pin, server):
        self.pin, self.server = pin, server
        self.ids, self.replies, self.state, self.news = itertools.count(), {}, {}, []
        self.buttons, self.noted = {}, None
        self.writing = threading.Lock()
        self.listener = threading.Thread(target=self._listen)
        self.listener.start()

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self.writing:
            self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self.server.stdin.flush()

    def request(self, method, params):
        self.send(id=(number := next(self.ids)), method=method, params=params)
        reply = wait_for(lambda: self.replies.get(number))
        return reply.get("error") or reply["result"]

    def ask(self, method, **params):
        title = f"{method} {json.dumps(params)}"
        self.pin.note_when_settled(title, lambda: self.request(method, params), quiet_seconds=0.5)

    def execute(self, command, *, until=None, **argument):
        self.request("workspace/executeCommand", {"command": command, "arguments": [argument]})
        self.note_news(f"{command} {json.dumps(argument)}", until)

    def click(self, start_of_title, *, until=None):
        title = next(title for title in reversed(self.buttons) if title.startswith(start_of_title))
        self.send(id=self.buttons[title], result={"title": title})
        self.note_news(f"a click on {title}", until)

    def endings(self, count):
        """Return a condition: runs have finished, paused or stopped this many times in all."""
        return lambda: len(self.pin.query(ENDINGS)) >= count

    def open(self, name):
        path = self.pin.project.root / name
        item = {"uri": path.as_uri(), "languageId": "", "version": 0, "text": path.read_text()}
        self.send(method="textDocument/didOpen", params={"textDocument": item})
        return {"uri": path.as_uri()}

    def note_news(self, title, until=None):
        """Note the status bar, the diagnostics, and all else that was sent since the last note."""
        shown, news = [], []

        def observe():
            state = self.state.copy()
            shown[:] = [state[key] for key in sorted(state) if state[key].get("diagnostics") != []]
            news[:] = self.news
            changed = "as before" if shown == self.noted else shown
            return {"shown": changed, "sent": sorted(news, key=json.dumps)}

        if until:
            wait_for(until)
        self.pin.note_when_settled(f"after {title}", observe, quiet_seconds=2)
        self.noted = shown
        del self.news[: len(news)]

    def _listen(self):
        while header := self.server.stdout.readline():
            while self.server.stdout.readline().strip():
                pass
            message = json.loads(self.server.stdout.read(int(header.partition(b":")[2])))
            method, params = message.get("method"), message.get("params")
            if method == QUESTION:
                self.buttons |= {each["title"]: message["id"] for each in params["actions"]}
            if method is None:
                self.replies[message["id"]] = message
            elif method in STATE:
                self.state[method, params.get("uri")] = params
            elif method != "tallow/changed":
                self.news.append({method: params})
            if method not in (None, QUESTION) and "id" in message:
                self.send(id=message["id"], result={"success": True})
