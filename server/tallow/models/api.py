"""What the HTTP APIs share: what a reply cost, and what a failure means."""

import math
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx2
import msgspec

from tallow.budget.usage import Request, Usage, estimate_usage
from tallow.config.night import Model
from tallow.models.contract import Completion, ModelError, Prompt
from tallow.models.endpoint import Endpoint
from tallow.system.redact import MARK, MIN_KNOWN_CHARS, redact
from tallow.system.text import one_line
from tallow.transcripts.tail import decode_line

T = TypeVar("T")

CONNECT_TIMEOUT_SECONDS = 5
MAX_ERROR_CHARS = 10_000
PASSING = (408, 409, 429)
OUT_OF_QUOTA = ("insufficient_quota", "billing_hard_limit", "billing_error", "spend_limit")
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


class ApiModel:
    def __init__(self, settings: Model) -> None:
        self.label = f"{settings.backend}/{settings.name}"
        self.max_output_tokens = settings.max_output_tokens
        self._settings = settings
        self._endpoint = Endpoint(settings)
        self._timeout = httpx2.Timeout(
            settings.timeout_s, connect=min(settings.timeout_s, CONNECT_TIMEOUT_SECONDS)
        )

    def _decode(self, response: httpx2.Response, shape: type[T]) -> T:
        try:
            return decode_line(response.content, msgspec.json.Decoder(shape))
        except (msgspec.DecodeError, RecursionError) as error:
            # A page means a wrong address. Odd JSON is a gateway's way to report a failure.
            is_json = "json" in response.headers.get("content-type", "")
            raise ModelError(
                f"{self.label} sent something that is not a completion ({error}): "
                f"{self._quotable(response.text)} Check `base_url`.",
                retryable=is_json,
                maybe_billed=is_json,
            ) from None

    def _completion(
        self, prompt: Prompt, text: str, usage: Usage | None, *, truncated: bool
    ) -> Completion:
        reported = usage if usage and usage.raw else None
        request = self._request(
            reported or estimate_usage(prompt.text, text), estimated=not reported
        )
        if truncated and not text.strip():
            raise ModelError(
                f"{self.label} used up its {self.max_output_tokens:,} output tokens before it "
                "began to answer. Raise max_output_tokens in tallow.toml.",
                requests=(request,),
            )
        return Completion(text, (request,))

    def _failed_midway(self, response: httpx2.Response, usage: Usage | None) -> ModelError:
        requests = (self._request(usage, estimated=False),) if usage and usage.raw else ()
        cause = (
            f"{self.label} sent a failure in place of an answer: {self._quotable(response.text)}"
        )
        return ModelError(cause, retryable=True, requests=requests, maybe_billed=not requests)

    def _request(self, usage: Usage, *, estimated: bool) -> Request:
        backend, model = str(self._settings.backend), self._settings.name or ""
        return Request(backend, uuid.uuid4().hex, usage, model, estimated=estimated)

    def _refusal(self, response: httpx2.Response) -> ModelError:
        status = response.status_code
        cause = f"{self.label} answered {status}: {self._quotable(_message(response.text))}"
        if status in (401, 403):
            cause += f" Check the key in {self._endpoint.key_variable}."
        elif status == 404 or response.is_redirect:
            cause += " Check `name` and `base_url` in tallow.toml."
        out_of_quota = any(code in response.text for code in OUT_OF_QUOTA)
        return ModelError(
            cause,
            retryable=(status in PASSING or status >= 500) and not out_of_quota,
            retry_after_seconds=_retry_after_seconds(response.headers),
        )

    def _no_reply(self, reason: BaseException) -> ModelError:
        was_sent = not isinstance(reason, NEVER_SENT)
        if was_sent and isinstance(reason, httpx2.TimeoutException):
            cause = f"{self.label} did not answer within timeout_s ({self._settings.timeout_s:g})."
        else:
            verb = "broke off" if was_sent else "cannot be reached"
            cause = f"{self.label} {verb} at {self._quotable(f'{self._endpoint.url}: {reason}')}"
        return ModelError(cause, retryable=True, maybe_billed=was_sent)

    def _quotable(self, text: str) -> str:
        if len(self._endpoint.key) >= MIN_KNOWN_CHARS:
            text = text.replace(self._endpoint.key, MARK)
        return (one_line(redact(text[:MAX_ERROR_CHARS])).removesuffix(".") or "(nothing)") + "."


def _message(body: str) -> str:
    with suppress(msgspec.DecodeError, RecursionError):
        match msgspec.json.decode(body):
            case {"error": {"message": str(said)}} | {"error": str(said)} | {"message": str(said)}:
                return said
    return body


def _retry_after_seconds(headers: Mapping[str, str]) -> float | None:
    for name, unit_seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (number := float(headers[name])) < math.inf:
                return number * unit_seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
