"""Open or update a pull request through the user's `gh` or `glab`."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tallow.checkouts.commands import Ran, Runner
from tallow.checkouts.remotes import Remote
from tallow.system.errors import TallowError
from tallow.system.files import write_atomically
from tallow.system.redact import redact
from tallow.system.text import one_line, shortened

_START, _END = (
    "<!-- Tallow's report: a run replaces it. -->",
    "<!-- The end of Tallow's report. -->",
)
_ADDRESS = re.compile(r"https?://[\w.:/%~-]+/(?:pull|merge_requests)/\d+")
_QUOTED_CHARS = 500
# glab takes the description as an argument, and Linux allows one 128 KiB.
_MOST_BYTES = 110_000


@dataclass(frozen=True)
class Proposal:
    branch: str
    base: str
    title: str
    report: str
    is_draft: bool


def open_or_update(runner: Runner, remote: Remote, proposal: Proposal) -> str:
    """Return the pull request's address. In an open one, only Tallow's own part is replaced."""
    forge = (_GitHub if remote.program == "gh" else _GitLab)(runner, remote)
    text = proposal.report
    if len(encoded := text.encode(errors="replace")) > _MOST_BYTES:
        whole_lines = encoded[:_MOST_BYTES].rpartition(b"\n")[0].decode()
        text = f"{whole_lines}\n\nThis is cut short. `tallow report` has the rest."
    report = f"{_START}\n\n{text}\n\n{_END}"
    created = forge.create(proposal, report)
    if created.passed:
        return "".join(_ADDRESS.findall(created.output)[-1:])
    if not (existing := forge.find(proposal.branch)):
        raise failure(remote.program, created)
    address, body = existing
    before, _, rest = body.partition(_START)
    # The last, since a check's output in the old report may quote it.
    after = rest.rpartition(_END)[2] if _END in rest else ""
    body = f"{before.rstrip()}\n\n{report}{after}".lstrip()
    if not (updated := forge.update(proposal.branch, body)).passed:
        raise failure(remote.program, updated)
    return address


def failure(program: str, ran: Ran) -> TallowError:
    said = shortened(one_line(redact(ran.output), sys.maxsize), _QUOTED_CHARS)
    return TallowError(f"{program} {ran.ending}: {said}")


@dataclass(frozen=True)
class _Forge:
    runner: Runner
    remote: Remote

    def run(self, *args: str) -> Ran:
        return self.runner.run([self.remote.program, *args, *self.remote.repository])

    def read(self, *args: str) -> dict[str, Any]:
        """Return the JSON object that the command prints, or an empty one."""
        printed = self.run(*args).log.read_text(errors="replace")
        try:
            return dict(json.JSONDecoder().raw_decode(printed, printed.index("{"))[0])
        except ValueError:
            return {}


class _GitHub(_Forge):
    def create(self, proposal: Proposal, body: str) -> Ran:
        options = ["--head", proposal.branch, "--title", proposal.title, *self._body(body)]
        options += ["--base", proposal.base] if proposal.base else []
        return self.run("pr", "create", *options, *["--draft"] * proposal.is_draft)

    def find(self, branch: str) -> tuple[str, str] | None:
        found = self.read("pr", "view", branch, "--json", "url,state,body")
        return (found["url"], found["body"]) if found.get("state") == "OPEN" else None

    def update(self, branch: str, body: str) -> Ran:
        return self.run("pr", "edit", branch, *self._body(body))

    def _body(self, body: str) -> tuple[str, str]:
        write_atomically(path := Path(f"{self.runner.log_prefix}.md"), body)
        return "--body-file", str(path)


class _GitLab(_Forge):
    def create(self, proposal: Proposal, body: str) -> Ran:
        options = ["--source-branch", proposal.branch, "--title", proposal.title, "--yes"]
        options += ["--target-branch", proposal.base] if proposal.base else []
        options += ["--draft"] * proposal.is_draft
        return self.run("mr", "create", *options, "--description", body)

    def find(self, branch: str) -> tuple[str, str] | None:
        found = self.read("mr", "view", branch, "--output", "json")
        is_open = found.get("state") == "opened"
        return (found["web_url"], found["description"] or "") if is_open else None

    def update(self, branch: str, body: str) -> Ran:
        return self.run("mr", "update", branch, "--yes", "--description", body)
