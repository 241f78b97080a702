"""What a model is asked, and what comes of it."""

from dataclasses import dataclass
from typing import Literal, Protocol

from tallow.budget.usage import Request
from tallow.system.errors import TallowError

Purpose = Literal["attempt", "judge", "reflect", "mine"]


@dataclass(frozen=True)
class Prompt:
    purpose: Purpose
    system: tuple[str, ...]
    """Most stable first. A provider's cache may end after any block. Joined as they stand."""
    user: str

    @property
    def text(self) -> str:
        return "".join(self.system) + self.user


@dataclass(frozen=True)
class Completion:
    text: str
    requests: tuple[Request, ...]
    """What it cost. An API call has an id of our own, new at every try."""


class ModelError(TallowError):
    """A try that gave no answer. The message names the cause, and never a key."""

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
        """It broke off or timed out, so the provider may have billed what it never reported."""


class AnswerPending(Exception):
    """A person has yet to answer this prompt."""


class Model(Protocol):
    @property
    def label(self) -> str:
        """The backend and the model, such as "openai/gpt-5.5"."""

    @property
    def max_output_tokens(self) -> int | None:
        """None where a reply's length cannot be bounded."""

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        """One try, from any thread. `call_key` is 16 hex digits, the same after a resume."""
