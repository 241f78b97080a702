"""Anthropic's Messages API."""

import anthropic
import httpx2
import msgspec

from tallow.config.night import Model
from tallow.models.api import ApiModel
from tallow.models.contract import Completion, Prompt
from tallow.models.endpoint import NO_KEY
from tallow.system.text import valid_unicode
from tallow.transcripts.claude import ApiUsage

MAX_CACHE_BREAKPOINTS = 4


class _Block(msgspec.Struct):
    text: str = ""


class _Reply(msgspec.Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: ApiUsage | None = None


class AnthropicMessages(ApiModel):
    def __init__(self, settings: Model) -> None:
        super().__init__(settings)
        self._client = anthropic.Anthropic(
            base_url=self._endpoint.url.removesuffix("/v1"),
            api_key=self._endpoint.key or NO_KEY,
            timeout=self._timeout,
            max_retries=0,
        )

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        body: dict[str, object] = {
            "model": self._settings.name,
            "max_tokens": self.max_output_tokens,
            "messages": [{"role": "user", "content": valid_unicode(prompt.user)}],
        }
        if system := _system_blocks(prompt):
            body["system"] = system
        try:
            response = self._client.post("/v1/messages", body=body, cast_to=httpx2.Response)
        except anthropic.APIStatusError as error:
            raise self._refusal(error.response) from None
        except anthropic.APIConnectionError as error:
            raise self._no_reply(error.__cause__ or error) from None
        reply = self._decode(response, _Reply)
        text = "".join(block.text for block in reply.content)
        usage = reply.usage.counted() if reply.usage else None
        return self._completion(prompt, text, usage, truncated=reply.stop_reason == "max_tokens")


def _system_blocks(prompt: Prompt) -> list[dict[str, object]]:
    """The API refuses a blank block, and more breakpoints than it allows."""
    blocks: list[dict[str, object]] = [
        {"type": "text", "text": valid_unicode(text)} for text in prompt.system if text.strip()
    ]
    for block in blocks[: MAX_CACHE_BREAKPOINTS - 1] + blocks[-1:]:
        block["cache_control"] = {"type": "ephemeral"}
    return blocks
