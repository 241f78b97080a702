"""What every model is asked and what it answers, and when a failed call is tried again."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from tallow.agents.troubles import come_back_at
from tallow.budget.usage import Request
from tallow.system.errors import TallowError

Purpose = Literal["attempt", "judge", "reflect", "mine"]

MIN_TRIES = 3
MAX_TRIES = 10
PATIENCE_SECONDS = 15
MAX_BACKOFF_SECONDS = 2.5
MAX_RETRY_AFTER_SECONDS = 90


@dataclass(frozen=True)
class Prompt:
    purpose: Purpose
    system: tuple[str, ...]
    """These blocks run from the most stable to the least, since a cache may end after any."""
    user: str

    @property
    def text(self) -> str:
        return "".join(self.system) + self.user


@dataclass(frozen=True)
class Completion:
    text: str
    requests: tuple[Request, ...]
    """These are what the reply cost. Each try of an API call gets a new id."""


class ModelError(TallowError):
    """A try gave no answer. The message names the cause, and never holds a key."""

    def __init__(
        self,
        cause: str,
        *,
        retryable: bool = False,
        retry_after_seconds: float | None = None,
        requests: tuple[Request, ...] = (),
        maybe_billed: bool = False,
    ) -> None:
        super().__init__(cause)
        self.retryable = retryable
        self.retry_after_seconds = retry_after_seconds
        self.requests = requests
        self.maybe_billed = maybe_billed
        """The try broke off or timed out, so the provider may bill usage that it never sent."""


class AnswerPending(Exception):
    """A person has yet to answer this prompt."""


class Model(Protocol):
    @property
    def label(self) -> str:
        """Return the backend and the model's name, such as "openai/gpt-5.5"."""

    @property
    def max_output_tokens(self) -> int | None:
        """Return the longest possible reply, or None if there is no limit."""

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        """Make one try. Any thread may call this.

        `call_key` names the call with 16 hex digits, and is the same after a resume.
        """


def with_retries(attempt: Callable[[], str], cancelled: threading.Event) -> str:
    """Return the first answer that `attempt` gives, or raise its last ModelError.

    The first try is always made. The waits that a provider asks for do not use up the patience.
    """
    tries, give_up_at = 0, 0.0
    while True:
        tries += 1
        try:
            return attempt()
        except ModelError as error:
            if not error.retryable:
                raise
            asked_seconds = error.retry_after_seconds or 0
            if asked_seconds > MAX_RETRY_AFTER_SECONDS:
                error.args = (f"{error} {come_back_at(time.time() + asked_seconds)}",)
                raise
            give_up_at = (give_up_at or time.monotonic() + PATIENCE_SECONDS) + asked_seconds
            is_patient = tries < MIN_TRIES or time.monotonic() < give_up_at
            if tries == MAX_TRIES or not is_patient:
                raise
            if cancelled.wait(asked_seconds + _backoff_seconds(tries)):
                raise


def _backoff_seconds(tries: int) -> float:
    """Return a wait that doubles at each try. Its random part spreads out concurrent calls."""
    return min(0.1 * 2.0 ** (tries - 1) + random.uniform(0, 0.1), MAX_BACKOFF_SECONDS)
