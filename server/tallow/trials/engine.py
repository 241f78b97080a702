"""Work on a comparison inside any run, a few pairs of trials at a time."""

import random
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from tallow.agents.contract import Outcome, SessionResult
from tallow.meter.budget_status import budget_status_of_run
from tallow.meter.halt import halt_if_due, pause
from tallow.meter.in_force import settings_in_force
from tallow.meter.resets import instead_of_waiting
from tallow.store import trials
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.store.trials import ArmName
from tallow.system import locks
from tallow.trials.checkout import SetUpError
from tallow.trials.comparison import Comparison
from tallow.trials.evidence import Evidence, Slot, evidence_of
from tallow.trials.gate import Verdict
from tallow.trials.room import has_a_full_window, wait_until, why_no_room, why_over_budget
from tallow.trials.trial import Bench, conclude, remove_unused_checkouts, run_trial, void

_CLEAN_UP_SECONDS = 15


class Worked(NamedTuple):
    evidence: Evidence
    no_room: str | None = None
    """Which cap the next pair would pass. This is None once the comparison is decided."""


class _OutageError(Exception):
    def __init__(self, result: SessionResult) -> None:
        super().__init__(result.cause)
        self.result = result


def work_on(
    store: Store,
    run: Run,
    comparison: Comparison,
    held_locks: tuple[int, ...],
    budget_tokens: int | None = None,
    *,
    at_worst: bool = False,
) -> Worked:
    """Run a stored comparison's trials until it is decided, or the next pair would not fit.

    A pair must fit in `budget_tokens`, the weighted tokens that this call may spend, and under the
    run's hard caps. One that costs more than was likely may pass the budget. Sessions are charged
    to `run`, with the stage "trial". Raises Halt at a stop, an outage, a set-up that fails, or a
    hard cap that is reached in the middle of a trial. Whatever was paid for is kept in any case.
    With `at_worst`, the budget must have room for each trial to reach its own cap.
    """
    path = store.directory / "locks" / f"comparison-{comparison.id}"
    path.parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            # Guards hold it too, so whoever takes it knows that no earlier agent is still at work.
            lock = stack.enter_context(locks.hold(path, timeout_seconds=_CLEAN_UP_SECONDS))
        except locks.LockBusyError:
            raise pause("Another run is at work on the same comparison.") from None
        bench = Bench(store, run, comparison, (*held_locks, lock))
        try:
            _take_over(bench)
            return _Pairs(bench, budget_tokens, at_worst).run()
        except SetUpError as error:
            raise pause(f"{error} {error.output[-500:]}".strip()) from error


def _take_over(bench: Bench) -> None:
    """Score or void what earlier workers left open. A night never finishes another's pair."""
    store, run = bench.store, bench.run
    for trial in trials.of_comparison(store, bench.comparison.id):
        if trial.state == "open":
            conclude(bench, trial)
    remove_unused_checkouts(bench)
    evidence = evidence_of(store, run.project_id, bench.comparison)
    for trial in evidence.scored() if run.is_night else ():
        if trial.run_id != run.id and evidence.missing(Slot(trial.task, trial.pair)):
            void(bench, trial, "The other trial of its pair was not run on the same night.")


class _Pairs:
    def __init__(self, bench: Bench, budget_tokens: int | None, at_worst: bool) -> None:
        self._at_worst = at_worst
        self._bench, self._store, self._run = bench, bench.store, bench.run
        self._parallel = settings_in_force(self._store, self._run.id).trials.parallel
        self._most_tokens = None if budget_tokens is None else self._spent() + budget_tokens
        self._running: dict[Future[None], Slot] = {}
        self._troubles: list[BaseException] = []

    def run(self) -> Worked:
        with ThreadPoolExecutor(self._parallel) as pool:
            while True:
                evidence = evidence_of(self._store, self._run.project_id, self._bench.comparison)
                no_room = None if self._troubles else self._start_what_fits(pool, evidence)
                if self._running:
                    for done in wait(self._running, return_when=FIRST_COMPLETED).done:
                        del self._running[done]
                        self._troubles += filter(None, [done.exception()])
                elif evidence.verdict is not Verdict.PENDING or no_room:
                    return Worked(evidence, no_room)
                elif self._troubles:
                    self._wait_or_raise()

    def _start_what_fits(self, pool: ThreadPoolExecutor, evidence: Evidence) -> str | None:
        """Start pairs, and return why there is no room for the next, if that is why it waits."""
        # Pairs of later tasks are wasted if this one decides, so they only fill idle lanes.
        last_task = evidence.standing.tasks + (self._parallel - 1) // self._bench.comparison.pairs
        has_tried = evidence.has_history or bool(evidence.scored("new") and evidence.scored("old"))
        for slot in evidence.slots_left():
            if slot in self._running.values():
                continue
            if slot.task > last_task or len(self._running) >= (self._parallel if has_tried else 1):
                break
            left = None if self._most_tokens is None else self._most_tokens - self._spent()
            slots = [*self._running.values(), slot]
            over = why_over_budget(evidence, slots, left, at_worst=self._at_worst)
            if no_room := over or why_no_room(self._bench, evidence, slots):
                return no_room
            if has_a_full_window(self._bench, may_wait=not self._running):
                break
            self._running[pool.submit(self._run_pair, slot, evidence.missing(slot))] = slot
        return None

    def _run_pair(self, slot: Slot, arms: list[ArmName]) -> None:
        # The later trial may find the provider's cache warm, so a coin sets the order.
        random.Random(f"{self._bench.comparison.digest} {slot}").shuffle(arms)
        with self._store.another() as store:
            bench = replace(self._bench, store=store)
            for arm in arms:
                halt_if_due(store, self._run.id, spending=True)
                if has_a_full_window(bench, may_wait=False):
                    return
                result = run_trial(bench, slot, arm)
                if result.outcome is Outcome.UNAVAILABLE:
                    for trial in trials.of_comparison(store, bench.comparison.id):
                        if trial.is_scored and Slot(trial.task, trial.pair) == slot:
                            void(bench, trial, "The other trial of its pair met an outage.")
                    raise _OutageError(result)
                if result.outcome is Outcome.STOPPED:
                    halt_if_due(store, self._run.id, spending=True)
                    if not has_a_full_window(bench, may_wait=False):
                        raise pause(result.cause)
                    return

    def _wait_or_raise(self) -> None:
        """Wait for a usage limit to reset, if that is all the trouble and the run may."""
        until = 0.0
        for trouble in self._troubles:
            if not isinstance(trouble, _OutageError):
                raise trouble
            result = trouble.result
            if not (result.at_limit and result.resets_at and result.resets_at > time.time()):
                raise pause(f"{result.cause} That counts against neither arm.")
            if halt := instead_of_waiting(
                self._store, self._run.id, result.cause, result.resets_at
            ):
                raise halt
            until = max(until, result.resets_at)
        wait_until(self._bench, str(self._troubles[0]), until)
        self._troubles.clear()

    def _spent(self) -> int:
        weight = settings_in_force(self._store, self._run.id).limits.cache_read_weight
        return budget_status_of_run(self._store, self._run.id, weight).weighted
