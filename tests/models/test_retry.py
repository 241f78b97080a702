import threading

import pytest

from tallow.models import retry
from tallow.models.contract import AnswerPending, ModelError


class Cancellation(threading.Event):
    """Notes each wait instead of sitting through it."""

    def __init__(self, during_wait=False):
        super().__init__()
        self.waits, self._during_wait = [], during_wait

    def wait(self, timeout=None):
        self.waits.append(timeout)
        return self._during_wait


def busy(seconds=None):
    return ModelError("Busy.", retryable=True, retry_after_seconds=seconds)


def play(errors, cancelled):
    """What comes of a call that raises these errors and then answers."""
    left = list(errors)

    def attempt():
        if left:
            raise left.pop(0)
        return "answer"

    try:
        return retry.with_retries(attempt, cancelled)
    except (ModelError, AnswerPending) as error:
        return error


def test_passing_failures_are_retried_after_the_wait_that_was_asked_for():
    cancelled = Cancellation()
    assert play([busy(), busy(30)], cancelled) == "answer"
    assert cancelled.waits == pytest.approx([0.15, 30.25], abs=0.051)


def test_the_waits_double_up_to_a_limit_and_the_tries_are_counted():
    cancelled, errors = Cancellation(), [busy() for _ in range(12)]
    assert play(errors, cancelled) is errors[retry.MAX_TRIES - 1]
    assert cancelled.waits == pytest.approx([0.15, 0.25, 0.45, 0.85, 1.65, *[2.5] * 4], abs=0.051)


@pytest.mark.parametrize("error", [ModelError("401"), AnswerPending()])
def test_anything_else_is_raised_at_once(error):
    assert play([error], Cancellation()) is error


def test_a_wait_of_minutes_says_when_to_come_back():
    assert "Busy. The limit resets at 2" in str(play([busy(600)], Cancellation()))


def test_a_cancellation_ends_the_wait_and_the_tries():
    error = busy(60)
    assert play([error], Cancellation(during_wait=True)) is error


def test_the_last_error_is_raised_when_patience_runs_out(monkeypatch):
    monkeypatch.setattr(retry, "PATIENCE_SECONDS", 0)
    errors = [busy() for _ in range(5)]
    assert play(errors, Cancellation()) is errors[retry.MIN_TRIES - 1]
