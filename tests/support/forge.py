"""A local stand-in for GitHub's and GitLab's APIs, with a bare repository as the remote.

The real `gh` and `glab` talk to it. They are found on PATH, or through GH and GLAB.
"""

import json
import os
import re
import shutil
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.github_issues import Issues

HOSTS = {"gh": "github.com", "glab": "gitlab.example.invalid"}
REPOSITORY = "team/project"


class Forge:
    def __init__(self, program, remote):
        self.program, self.remote = program, remote
        self.pulls, self.is_down = [], False
        self.variables, self.issues = {}, Issues()
        self.failures = []
        """Statuses and documents, which answer the next requests."""

    def git(self, *args):
        return subprocess.check_output(["git", "-C", self.remote, *args], text=True).strip()

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def open(self, head, base, title, body, is_draft):
        assert {head, base} <= {*self.branches()}, "A pull request needs its branches pushed."
        number, page = len(self.pulls) + 1, "pull" if self.program == "gh" else "-/merge_requests"
        url = f"https://{HOSTS[self.program]}/{REPOSITORY}/{page}/{number}"
        pull = {"head": head, "base": base, "title": title, "body": body, "is_draft": is_draft}
        self.pulls.append(pull | {"number": number, "url": url, "is_open": True})
        return self.pulls[-1]

    def answer(self, method, url, body):
        if self.is_down:
            return 401, {"message": "Bad credentials"}
        if self.failures:
            return self.failures.pop(0)
        if self.program == "gh":
            return 200, {"data": self._github(body.get("query", ""), body.get("variables", {}))}
        return self._gitlab(method, unquote(url.path), parse_qs(url.query), body)

    def _github(self, query, variables):
        given = variables.get("input", {})
        if about_issues := self.issues.answer(query, variables):
            return about_issues
        if "createPullRequest" in query:
            names = ("headRefName", "baseRefName", "title", "body", "draft")
            return {"createPullRequest": {"pullRequest": _node(self.open(*map(given.get, names)))}}
        if "updatePullRequest" in query:
            self.pulls[int(given["pullRequestId"]) - 1]["body"] = given["body"]
            return {"updatePullRequest": {}}
        if "pullRequests(" in query:
            nodes = [_node(p) for p in self.pulls if p["head"] == variables["headRefName"]]
            nodes = [n for n in nodes if n["state"] in (variables.get("states") or [n["state"]])]
            return {"repository": {"pullRequests": {"nodes": nodes[::-1]}}}
        if "viewer{" in query.replace(" ", ""):
            return {"viewer": {"login": "team"}}
        if "RepositoryInfo" in query:
            owner, default = {"login": "team"}, {"name": "main"}
            about = {"id": "1", "name": "project", "owner": owner, "defaultBranchRef": default}
            about["url"] = f"https://{HOSTS['gh']}/{REPOSITORY}"
            return {"repository": about | {"viewerPermission": "WRITE"}}
        return {}

    def _gitlab(self, method, path, query, body):
        if path.endswith("/merge_requests") and method == "POST":
            if any(p["head"] == body["source_branch"] and p["is_open"] for p in self.pulls):
                return 409, {"message": ["Another open merge request already exists"]}
            given = map(body.get, ("source_branch", "target_branch", "title", "description"))
            return 201, _merge_request(self.open(*given, body["title"].startswith("Draft:")))
        if path.endswith("/merge_requests"):
            found = [p for p in self.pulls if p["head"] in query["source_branch"]]
            found = [p for p in found if p["is_open"] or query.get("state") != ["opened"]]
            return 200, [*map(_merge_request, found)]
        if number := re.search(r"/merge_requests/(\d+)$", path):
            pull = self.pulls[int(number[1]) - 1]
            pull["body"] = body.get("description", pull["body"])
            return 200, _merge_request(pull)
        if path.endswith(f"/projects/{REPOSITORY}"):
            about = {"id": 1, "path_with_namespace": REPOSITORY, "default_branch": "main"}
            web_url = f"https://{HOSTS['glab']}/{REPOSITORY}"
            about["namespace"] = {"path": "team", "full_path": "team"}
            about["http_url_to_repo"] = f"{web_url}.git"
            return 200, about | {"merge_requests_enabled": True, "web_url": web_url}
        return (200, {"username": "team"}) if path.endswith("/user") else (404, {})


def _node(pull):
    return {
        "id": str(pull["number"]),
        **{name: pull[name] for name in ("number", "url", "title", "body")},
        "state": "OPEN" if pull["is_open"] else "MERGED",
        "headRefName": pull["head"],
        "baseRefName": pull["base"],
    }


def _merge_request(pull):
    return {
        "id": pull["number"],
        "iid": pull["number"],
        "project_id": 1,
        "web_url": pull["url"],
        "title": pull["title"],
        "description": pull["body"],
        "state": "opened" if pull["is_open"] else "merged",
        "source_branch": pull["head"],
        "author": {"username": "team"},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, document = self.server.forge.answer(self.command, urlsplit(self.path), body)
        reply = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def local_forge(project, home, program="gh"):
    """Give the project a remote, and sign `home` in. The program also needs `.variables`."""
    found = os.environ.get(program.upper()) or shutil.which(program)
    assert found, f"Put {program} on PATH or set {program.upper()}."
    forge, host = Forge(program, project.root.with_name("remote.git")), HOSTS[program]
    project.git("clone", "--bare", ".", str(forge.remote))
    project.git("remote", "add", "origin", f"git@{host}:{REPOSITORY}.git")
    # git then reaches the bare repository by what it takes for ssh.
    project.git("config", "ssh.variant", "simple")
    project.git("config", "core.sshCommand", f"serve() {{ ${{2%% *}} '{forge.remote}'; }}; serve")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, program).symlink_to(found)
        if program == "gh":
            server = socketserver.ThreadingUnixStreamServer(f"{folder}/api", _Handler)
            files = {
                "gh/config.yml": {"version": "1", "http_unix_socket": f"{folder}/api"},
                "gh/hosts.yml": {host: {"user": "team", "oauth_token": "dummy"}},
            }
        else:
            server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
            api = {"api_host": f"127.0.0.1:{server.server_port}", "api_protocol": "http"}
            hosts = {host: api | {"token": "dummy"}}
            files = {"glab-cli/config.yml": {"host": host, "hosts": hosts}}
        for name, settings in files.items():
            (path := home / ".config" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(settings))
            path.chmod(0o600)
        forge.folder, server.forge = folder, forge
        forge.variables = {
            "GH_NO_UPDATE_NOTIFIER": "1",
            "DO_NOT_TRACK": "1",
            "GLAB_CHECK_UPDATE": "false",
            "GLAB_SEND_TELEMETRY": "false",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with server:
            try:
                yield forge
            finally:
                server.shutdown()
