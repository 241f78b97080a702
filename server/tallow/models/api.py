"""Anthropic's Messages API, and the Chat Completions API of OpenAI, Azure and compatible servers.

Each try is one plain POST. Nothing here retries a failure, so the meter sees every try.
"""

import os
import socket
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit
from urllib.request import proxy_bypass

import httpx2
import msgspec

from tallow.agents.claude.replies import ApiUsage
from tallow.agents.records import Count, decode_line
from tallow.budget.usage import Request, Terms, Usage, estimate_usage
from tallow.config.night import Model
from tallow.models import failures, ollama
from tallow.models.contract import REFUSAL, Completion, ModelError, Prompt
from tallow.models.endpoint import NO_KEY, Endpoint, provider_of, proxy_variable
from tallow.models.reasoning import has_unopened_block, without_reasoning
from tallow.system.redact import MARK, MIN_KNOWN_CHARS, redact
from tallow.system.text import one_line, valid_unicode

T = TypeVar("T")

ANTHROPIC_VERSION = "2026-10-21"
MAX_CACHE_BREAKPOINTS = 4
# OpenAI's reasoning models refuse the old name, and Ollama silently ignores the new one.
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"

CONNECT_TIMEOUT_SECONDS = 5
MAX_ERROR_CHARS = 10_000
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
        self._reasons_without_a_tag = False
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
            raise self._failure(response)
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

    def _completion(self, prompt: Prompt, reply: "_Reply") -> Completion:
        reported = reply.usage if reply.usage and reply.usage.raw else None
        counted = reported or estimate_usage(prompt.text, reply.aside + reply.text)
        request = self._request(counted, estimated=not reported)
        if reply.refused:
            return Completion(REFUSAL, (request,))
        answer = without_reasoning(reply.text)
        self._reasons_without_a_tag |= has_unopened_block(reply.text)
        is_still_reasoning = self._reasons_without_a_tag and answer == reply.text
        if reply.truncated and (is_still_reasoning or not answer.strip()):
            raise ModelError(
                f"{self.label} used up its {self.max_output_tokens:,} output tokens before it "
                "began to answer. Raise max_output_tokens in tallow.toml.",
                requests=(request,),
            )
        return Completion(answer, (request,))

    def _request(self, usage: Usage, *, estimated: bool) -> Request:
        backend, model = str(self._settings.backend), self._settings.name or ""
        terms = Terms(provider_of(self._settings))
        return Request(backend, uuid.uuid4().hex, usage, model, estimated=estimated, terms=terms)

    def _failure(self, response: httpx2.Response) -> ModelError:
        status, body = response.status_code, response.text
        cause = f"{self.label} answered {status}: {self._quotable(failures.error_message(body))}"
        if status in (401, 403):
            cause += f" Check the key in {self._endpoint.key_variable}."
        elif status == 404 or response.is_redirect:
            cause += " Check `name` and `base_url` in tallow.toml."
        elif status == 407:
            cause += self._proxy_advice()
        elif failures.is_daily_quota(body):
            cause += " The quota for the day is spent; resume when it resets."
        return ModelError(
            cause,
            retryable=failures.is_passing(status, body),
            retry_after_seconds=failures.retry_after_seconds(response.headers, body),
        )

    def _no_reply(self, reason: BaseException) -> ModelError:
        was_sent = not isinstance(reason, NEVER_SENT)
        if was_sent and isinstance(reason, httpx2.TimeoutException):
            cause = f"{self.label} did not answer within timeout_s ({self._settings.timeout_s:g})."
        else:
            verb = "broke off" if was_sent else "cannot be reached"
            cause = f"{self.label} {verb} at {self._quotable(f'{self._endpoint.url}: {reason}')}"
        return ModelError(cause + self._proxy_advice(), retryable=True, maybe_billed=was_sent)

    def _proxy_advice(self) -> str:
        """Return a sentence that names the proxy on the way, or "" if there is none."""
        url = urlsplit(self._endpoint.url)
        name = proxy_variable(url.scheme) or proxy_variable("all")
        if not name or proxy_bypass(url.netloc):
            return ""
        return f" Check the proxy in {name}, or add {self._endpoint.host} to NO_PROXY."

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
        response = self._post(self._url, body)
        if failures.is_filtered(response.status_code, response.text):
            return Completion(REFUSAL, ())
        reply = self._decode(response, _MessagesReply)
        usage = reply.usage.counted() if reply.usage else None
        truncated, refused = reply.stop_reason == "max_tokens", reply.stop_reason == "refusal"
        return self._completion(prompt, _Reply(*_split(reply.content), usage, truncated, refused))


class OpenAIChat(ApiModel):
    def __init__(self, settings: Model) -> None:
        super().__init__(settings)
        url, is_azure = self._endpoint.url, settings.backend == "azure"
        if is_azure and not url.endswith("/v1"):
            url = urljoin(url, "/openai/v1")
        is_openai = is_azure or self._endpoint.host.endswith("api.openai.com")
        self._limit_name = NEW_LIMIT if is_openai else OLD_LIMIT
        self._url = f"{url}/chat/completions"
        self._cut_check = ollama.CutCheck()

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        response = self._send(prompt, self._limit_name, self.max_output_tokens)
        if failures.is_filtered(response.status_code, response.text):
            return Completion(REFUSAL, ())
        reply = self._decode(response, _ChatReply)
        choice = next(iter(reply.choices), None)
        usage = reply.usage.counted() if reply.usage else None
        # A gateway such as OpenRouter has sent its 200 before the model behind it fails.
        if choice is None or choice.error or choice.finish_reason == "error":
            raise self._failed_midway(response, usage)
        completion = self._completion(prompt, choice.read(usage))
        if usage and reply.system_fingerprint == ollama.FINGERPRINT:
            return self._unless_cut(prompt, completion, usage.raw - usage.output)
        return completion

    def _unless_cut(self, prompt: Prompt, completion: Completion, tokens: int) -> Completion:
        """Return the completion with the cost of checking it, or raise if Ollama cut its prompt."""
        requests = [*completion.requests]

        def count(longer: Prompt) -> int:
            reply = self._decode(self._send(longer, self._limit_name, 1), _ChatReply)
            usage = (reply.usage or _ChatUsage()).counted()
            requests.append(self._request(usage, estimated=False))
            return usage.raw - usage.output

        try:
            if self._cut_check.was_cut(prompt, tokens, count):
                raise ModelError(
                    f"Ollama cut a prompt for {self._settings.name} to {tokens:,} tokens, because "
                    f"its context is too small. {ollama.REMEDY}"
                )
        except ModelError as error:
            error.requests = tuple(requests)
            raise
        return Completion(completion.text, tuple(requests))

    def _send(self, prompt: Prompt, limit_name: str, limit_tokens: int) -> httpx2.Response:
        messages = [{"role": "user", "content": valid_unicode(prompt.user)}]
        if system := "".join(prompt.system):
            messages.insert(0, {"role": "system", "content": valid_unicode(system)})
        body = {"model": self._settings.name, "messages": messages, limit_name: limit_tokens}
        response = self._post(self._url, body)
        if limit_name == OLD_LIMIT and response.status_code == 400 and NEW_LIMIT in response.text:
            response = self._send(prompt, NEW_LIMIT, limit_tokens)
            self._limit_name = NEW_LIMIT
        return response

    def _failed_midway(self, response: httpx2.Response, usage: Usage | None) -> ModelError:
        requests = (self._request(usage, estimated=False),) if usage and usage.raw else ()
        cause = (
            f"{self.label} sent a failure in place of an answer: {self._quotable(response.text)}"
        )
        return ModelError(cause, retryable=True, requests=requests, maybe_billed=not requests)


class _Reply(NamedTuple):
    """A reply of either format."""

    text: str
    aside: str
    """This is output that was sent apart from the answer: reasoning, or a refusal's words."""
    usage: Usage | None
    truncated: bool
    refused: bool


class _Part(msgspec.Struct):
    type: str = "text"
    text: str | None = None
    thinking: object = None
    refusal: str | None = None


class _MessagesReply(msgspec.Struct):
    content: list[_Part]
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
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: object = None
    reasoning_content: object = None

    @property
    def parts(self) -> list[_Part]:
        content = self.content if isinstance(self.content, list) else [_Part(text=self.content)]
        reasoning = self.reasoning_content or self.reasoning
        return [*content, _Part("aside", thinking=reasoning, refusal=self.refusal)]


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: object = None

    def read(self, usage: Usage | None) -> _Reply:
        parts, reason = (self.message or _Message()).parts, self.finish_reason or ""
        # Google adds its own reason after a colon.
        refused = reason.startswith("content_filter") or any(part.refusal for part in parts)
        return _Reply(*_split(parts), usage, reason == "length", refused)


class _ChatReply(msgspec.Struct):
    choices: list[_Choice]
    usage: _ChatUsage | None = None
    system_fingerprint: object = None


def _split(parts: list[_Part]) -> tuple[str, str]:
    """Return the text of the answer's parts, and that of the rest."""
    answer = [part for part in parts if part.type in ("text", "output_text")]
    rest = [part for part in parts if part not in answer]
    aside = "".join(f"{part.text or part.thinking or ''}{part.refusal or ''}" for part in rest)
    return "".join(part.text or "" for part in answer), aside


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
