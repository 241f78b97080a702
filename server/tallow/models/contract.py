"""What every model is asked, and what it answers."""

from dataclasses import dataclass
from typing import Literal, Protocol

from tallow.agents.uncounted import Uncounted
from tallow.budget.usage import Request
from tallow.budget.windows import WindowUse
from tallow.system.errors import TallowError

Role = Literal["target", "optimizer"]
Purpose = Literal["attempt", "judge", "reflect", "mine"]

# This stands for every refusal, whatever words came with it. It is stored like any reply, since
# an error would end the night, and every resume, at the same call.
REFUSAL = "The model refused to answer, on grounds of safety."


@dataclass(frozen=True)
class Prompt:
    purpose: Purpose
    system: tuple[str, ...]
    """These blocks run from the most stable to the least, since a cache may end after any."""
    user: str

    @property
    def text(self) -> str:
        return "".join(self.system) + self.user

    @property
    def role(self) -> Role:
        return "target" if self.purpose == "attempt" else "optimizer"


@dataclass(frozen=True)
class Completion:
    text: str
    requests: tuple[Request, ...]
    """These are what the reply cost. Each try of an API call gets a new id."""
    uncounted: Uncounted | None = None
    """This is set if an agent answered and gave no usage. It adds much to the prompt unseen."""
    windows: tuple[WindowUse, ...] = ()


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
        windows: tuple[WindowUse, ...] = (),
    ) -> None:
        super().__init__(cause)
        self.retryable = retryable
        self.retry_after_seconds = retry_after_seconds
        self.requests = requests
        self.windows = windows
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
