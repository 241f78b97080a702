"""Anthropic's Messages API, and the Chat Completions API of OpenAI, Azure and compatible servers.

Each try is one plain POST. Nothing here retries a failure, so the meter sees every try.
"""

import math
import os
import socket
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import urljoin

import httpx2
import msgspec

from tallow.agents.claude.usage import ApiUsage
from tallow.agents.records import Count, decode_line
from tallow.budget.usage import Request, Usage, estimate_usage
from tallow.config.night import Model
from tallow.models.contract import Completion, ModelError, Prompt
from tallow.models.endpoint import NO_KEY, Endpoint
from tallow.system.redact import MARK, MIN_KNOWN_CHARS, redact
from tallow.system.text import one_line, valid_unicode

T = TypeVar("T")

ANTHROPIC_VERSION = "2026-10-21"
MAX_CACHE_BREAKPOINTS = 4
# OpenAI's reasoning models refuse the old name, and Ollama silently ignores the new one.
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"

CONNECT_TIMEOUT_SECONDS = 5
MAX_ERROR_CHARS = 10_000
TEMPORARY_STATUSES = (408, 409, 429)
OUT_OF_QUOTA = ("insufficient_quota", "billing_hard_limit", "billing_error", "spend_limit")
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
# macOS calls the first of these options TCP_KEEPALIVE.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}


def open_api(settings: Model) -> "AnthropicMessages | OpenAIChat":
    return AnthropicMessages(settings) if settings.backend == "anthropic" else OpenAIChat(settings)


class ApiModel:
    """What both formats share: the HTTP client, a reply's cost, and the meaning of a failure."""

    def __init__(self, settings: Model) -> None:
        self.label = f"{settings.backend}/{settings.name}"
        self.max_output_tokens = settings.max_output_tokens
        self._settings = settings
        self._endpoint = Endpoint(settings)
        bearer = f"Bearer {self._endpoint.key or NO_KEY}"
        connect_seconds = min(settings.timeout_s, CONNECT_TIMEOUT_SECONDS)
        self._client = httpx2.Client(
            headers={"Accept": "application/json", "Authorization": bearer},
            timeout=httpx2.Timeout(settings.timeout_s, connect=connect_seconds),
        )

    def _post(self, url: str, body: Mapping[str, object]) -> httpx2.Response:
        extensions: dict[str, object] = {"trace": _keep_alive}
        # Python's TLS matches no certificate to a host name that has an underscore.
        if "_" in self._endpoint.host:
            extensions["sni_hostname"] = self._endpoint.host.replace("_", "-")
        try:
            return self._client.post(url, json=body, extensions=extensions)
        except httpx2.RequestError as error:
            raise self._no_reply(error) from None

    def _decode(self, response: httpx2.Response, shape: type[T]) -> T:
        if not response.is_success:
            raise self._refusal(response)
        try:
            return decode_line(response.content, msgspec.json.Decoder(shape))
        except (msgspec.DecodeError, RecursionError) as error:
            # A web page means a wrong address, but gateways report failures as unexpected JSON.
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
        counted = reported or estimate_usage(prompt.text, text)
        request = self._request(counted, estimated=not reported)
        if truncated and not text.strip():
            raise ModelError(
                f"{self.label} used up its {self.max_output_tokens:,} output tokens before it "
                "began to answer. Raise max_output_tokens in tallow.toml.",
                requests=(request,),
            )
        return Completion(text, (request,))

    def _request(self, usage: Usage, *, estimated: bool) -> Request:
        backend, model = str(self._settings.backend), self._settings.name or ""
        return Request(backend, uuid.uuid4().hex, usage, model, estimated=estimated)

    def _refusal(self, response: httpx2.Response) -> ModelError:
        status = response.status_code
        cause = f"{self.label} answered {status}: {self._quotable(_error_message(response.text))}"
        if status in (401, 403):
            cause += f" Check the key in {self._endpoint.key_variable}."
        elif status == 404 or response.is_redirect:
            cause += " Check `name` and `base_url` in tallow.toml."
        out_of_quota = any(code in response.text for code in OUT_OF_QUOTA)
        return ModelError(
            cause,
            retryable=(status in TEMPORARY_STATUSES or status >= 500) and not out_of_quota,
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
        """Return the text as a sentence on one line, without the key or other secrets."""
        if len(self._endpoint.key) >= MIN_KNOWN_CHARS:
            text = text.replace(self._endpoint.key, MARK)
        return (one_line(redact(text[:MAX_ERROR_CHARS])).removesuffix(".") or "(nothing)") + "."


class AnthropicMessages(ApiModel):
    def __init__(self, settings: Model) -> None:
        super().__init__(settings)
        self._url = f"{self._endpoint.url.removesuffix('/v1')}/v1/messages"
        self._client.follow_redirects = True
        self._client.headers.encoding = "utf-8"
        self._client.headers["anthropic-version"] = ANTHROPIC_VERSION
        # Gateways are set up with this variable, which Anthropic's own clients read.
        for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n"):
            name, colon, value = line.partition(":")
            if colon:
                self._client.headers[name.strip()] = value.strip()

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        body: dict[str, object] = {
            "model": self._settings.name,
            "max_tokens": self.max_output_tokens,
            "messages": [{"role": "user", "content": valid_unicode(prompt.user)}],
        }
        if system := _system_blocks(prompt):
            body["system"] = system
        reply = self._decode(self._post(self._url, body), _MessagesReply)
        text = "".join(block.text for block in reply.content)
        usage = reply.usage.counted() if reply.usage else None
        return self._completion(prompt, text, usage, truncated=reply.stop_reason == "max_tokens")


class OpenAIChat(ApiModel):
    def __init__(self, settings: Model) -> None:
        super().__init__(settings)
        url, is_azure = self._endpoint.url, settings.backend == "azure"
        if is_azure and not url.endswith("/v1"):
            url = urljoin(url, "/openai/v1")
        is_openai = is_azure or self._endpoint.host.endswith("api.openai.com")
        self._limit_name = NEW_LIMIT if is_openai else OLD_LIMIT
        self._url = f"{url}/chat/completions"

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        response = self._send(prompt, self._limit_name)
        reply = self._decode(response, _ChatReply)
        choice = next(iter(reply.choices), None)
        usage = reply.usage.counted() if reply.usage else None
        # A gateway such as OpenRouter has sent its 200 before the model behind it fails.
        if choice is None or choice.error or choice.finish_reason == "error":
            raise self._failed_midway(response, usage)
        truncated = choice.finish_reason == "length"
        return self._completion(prompt, choice.message.text, usage, truncated=truncated)

    def _send(self, prompt: Prompt, limit_name: str) -> httpx2.Response:
        messages = [{"role": "user", "content": valid_unicode(prompt.user)}]
        if system := "".join(prompt.system):
            messages.insert(0, {"role": "system", "content": valid_unicode(system)})
        body = {
            "model": self._settings.name,
            "messages": messages,
            limit_name: self.max_output_tokens,
        }
        response = self._post(self._url, body)
        if limit_name == OLD_LIMIT and response.status_code == 400 and NEW_LIMIT in response.text:
            response = self._send(prompt, NEW_LIMIT)
            self._limit_name = NEW_LIMIT
        return response

    def _failed_midway(self, response: httpx2.Response, usage: Usage | None) -> ModelError:
        requests = (self._request(usage, estimated=False),) if usage and usage.raw else ()
        cause = (
            f"{self.label} sent a failure in place of an answer: {self._quotable(response.text)}"
        )
        return ModelError(cause, retryable=True, requests=requests, maybe_billed=not requests)


class _Text(msgspec.Struct):
    text: str = ""


class _MessagesReply(msgspec.Struct):
    content: list[_Text]
    stop_reason: str | None = None
    usage: ApiUsage | None = None


class _PromptDetails(msgspec.Struct):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class _ChatUsage(msgspec.Struct):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: _PromptDetails | None = None

    def counted(self) -> Usage:
        prompt, details = self.prompt_tokens or 0, self.prompt_tokens_details or _PromptDetails()
        read = min(details.cached_tokens or 0, prompt)
        written = min(details.cache_write_tokens or 0, prompt - read)
        # Some servers count reasoning in the total alone.
        output = max(self.completion_tokens or 0, (self.total_tokens or 0) - prompt)
        return Usage(prompt - read - written, output, read, written)


class _Message(msgspec.Struct):
    content: str | list[_Text] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content)
        return self.content or self.refusal or ""


class _Choice(msgspec.Struct):
    message: _Message = msgspec.field(default_factory=_Message)
    finish_reason: str | None = None
    error: object = None


class _ChatReply(msgspec.Struct):
    choices: list[_Choice]
    usage: _ChatUsage | None = None


def _system_blocks(prompt: Prompt) -> list[dict[str, object]]:
    """Return the system text with cache marks. The API refuses blank blocks, and a fifth mark."""
    blocks: list[dict[str, object]] = [
        {"type": "text", "text": valid_unicode(text)} for text in prompt.system if text.strip()
    ]
    for block in blocks[: MAX_CACHE_BREAKPOINTS - 1] + blocks[-1:]:
        block["cache_control"] = {"type": "ephemeral"}
    return blocks


def _keep_alive(event: str, facts: Mapping[str, Any]) -> None:
    """Have each new connection probed, or a router may drop it during a reply that takes minutes.

    A custom transport could set these options too, but would ignore the environment's proxies.
    """
    if event.endswith(".connect_tcp.complete"):
        connection = facts["return_value"].get_extra_info("socket")
        with suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            for name, value in _KEEP_ALIVE.items():
                if hasattr(socket, name):
                    connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _error_message(body: str) -> str:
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
