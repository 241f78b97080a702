"""Chat Completions: OpenAI, Azure OpenAI, and the servers that imitate them."""

from urllib.parse import urljoin

import httpx2
import msgspec

from tallow.budget.usage import Usage
from tallow.config.night import Model
from tallow.models.api import ApiModel
from tallow.models.contract import Completion, Prompt
from tallow.models.endpoint import NO_KEY
from tallow.system.text import valid_unicode
from tallow.transcripts.counts import Count

# OpenAI's reasoning models refuse the old name, and Ollama silently ignores the new one.
OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"


class _PromptDetails(msgspec.Struct):
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class _Usage(msgspec.Struct):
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


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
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


class _Reply(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class OpenAIChat(ApiModel):
    def __init__(self, settings: Model) -> None:
        super().__init__(settings)
        url, is_azure = self._endpoint.url, settings.backend == "azure"
        if is_azure and not url.endswith("/v1"):
            url = urljoin(url, "/openai/v1")
        is_openai = is_azure or self._endpoint.host.endswith("api.openai.com")
        self._limit_name = NEW_LIMIT if is_openai else OLD_LIMIT
        self._url = f"{url}/chat/completions"
        # One POST does not need OpenAI's SDK, which takes a second of each night to load.
        headers = {"Authorization": f"Bearer {self._endpoint.key or NO_KEY}"}
        self._client = httpx2.Client(headers=headers, timeout=self._timeout)

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        response = self._post(prompt, self._limit_name)
        reply = self._decode(response, _Reply)
        choice = next(iter(reply.choices), None)
        usage = reply.usage.counted() if reply.usage else None
        # A gateway such as OpenRouter has sent its 200 before the model behind it fails.
        if choice is None or choice.error or choice.finish_reason == "error":
            raise self._failed_midway(response, usage)
        truncated = choice.finish_reason == "length"
        return self._completion(prompt, choice.message.text, usage, truncated=truncated)

    def _post(self, prompt: Prompt, limit_name: str) -> httpx2.Response:
        messages = [{"role": "user", "content": valid_unicode(prompt.user)}]
        if system := "".join(prompt.system):
            messages.insert(0, {"role": "system", "content": valid_unicode(system)})
        body = {
            "model": self._settings.name,
            "messages": messages,
            limit_name: self.max_output_tokens,
        }
        try:
            response = self._client.post(self._url, json=body)
        except httpx2.RequestError as error:
            raise self._no_reply(error) from None
        if limit_name == OLD_LIMIT and response.status_code == 400 and NEW_LIMIT in response.text:
            response = self._post(prompt, NEW_LIMIT)
            self._limit_name = NEW_LIMIT
        if not response.is_success:
            raise self._refusal(response)
        return response
