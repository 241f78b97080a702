"""Running agent sessions in tests, without a store."""

import uuid
from dataclasses import astuple

import psutil

from tallow.agents.contract import Order, SessionSpec
from tallow.budget.usage import Usage


class Recorder:
    """A supervisor that keeps every sighting, and gives `order` once `when(self)` holds."""

    def __init__(self, order=Order.CONTINUE, when=lambda recorder: bool(recorder.requests)):
        self.requests, self.uncounted, self.unlogged = [], [], []
        self.windows = []
        self.has_a_hard_cap = False
        self._order = order
        self._when = when

    def record(self, requests):
        self.requests += requests

    def order(self):
        return self._order if self._when(self) else Order.CONTINUE

    def needs_usage(self):
        return self.has_a_hard_cap

    def note_uncounted(self, *, was_ended):
        self.uncounted.append(was_ended)

    def note_windows(self, uses):
        self.windows += uses

    def check_windows(self):
        pass

    def note_unlogged(self, usage):
        self.unlogged.append(usage)

    @property
    def total(self):
        return total_of(self.requests)


def total_of(requests):
    """As the ledger counts: each counter's maximum for a key, summed."""
    highest = {}
    for request in requests:
        key = request.source, request.id
        highest[key] = Usage(*map(max, astuple(highest.get(key, Usage())), astuple(request.usage)))
    return sum(highest.values(), Usage())


def session_spec(root, agent, **members):
    members = {"prompt": "GO", "workdir": root / "work", "timeout_seconds": 120} | members
    members["workdir"].mkdir(parents=True, exist_ok=True)
    session_id = str(uuid.uuid4())
    return SessionSpec(id=session_id, agent=agent, folder=root / session_id, **members)


def processes_in(folder):
    """The living processes whose working directory is `folder`."""
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if process.info["cwd"] == str(folder.resolve())
    ]
