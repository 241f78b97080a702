"""One scripted reply, as each provider's API would send it."""

import json
import time
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
Rendered = tuple[Json, list[Json]]  # the plain body, and the same reply as stream events


@dataclass(frozen=True)
class Reply:
    id: str
    model: str
    text: str
    call: Json | None
    usage: dict[str, int]
    refused: bool = False
    advisor: Json | None = None
    relayed: bool = False
    terms: Json | None = None

    @property
    def prompt_tokens(self) -> int:
        """Input as OpenAI and Gemini report it: cached tokens included."""
        return self.usage["input"] + self.usage["cache_read"] + self.usage["cache_write"]


def render_anthropic(reply: Reply) -> Rendered:
    used = reply.usage
    by_ttl = {"ephemeral_5m_input_tokens": used["cache_write"], "ephemeral_1h_input_tokens": 0}
    usage = {
        "input_tokens": used["input"],
        "output_tokens": used["output"],
        "cache_read_input_tokens": used["cache_read"],
        "cache_creation": by_ttl,
        "cache_creation_input_tokens": used["cache_write"],
        **(reply.terms or {}),
    }
    blocks: list[tuple[Json, Json, Json]] = []  # whole block, its fields when empty, its delta
    if reply.text:
        blocks.append(
            (
                {"type": "text", "text": reply.text},
                {"text": ""},
                {"type": "text_delta", "text": reply.text},
            )
        )
    if call := reply.call:
        block = {"type": "tool_use", "id": f"toolu_{reply.id}", "name": call["name"]}
        blocks.append(
            (
                {**block, "input": call["input"]},
                {"input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call["input"])},
            )
        )
    reason = "refusal" if reply.refused else "tool_use" if call else "end_turn"
    stop = {"stop_reason": reason, "stop_sequence": None}
    message = {
        "id": "msg_relay" if reply.relayed else f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        **stop,
        "model": reply.model,
        "content": [block[0] for block in blocks],
        "usage": usage,
    }
    # Like the real API, message_start carries a placeholder output count.
    so_far = {**usage, "output_tokens": min(1, used["output"])}
    start = {**message, "content": [], "stop_reason": None, "usage": so_far}
    events: list[Json] = [{"type": "message_start", "message": start}]
    for i, (block, empty, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": i, "content_block": block | empty},
            {"type": "content_block_delta", "index": i, "delta": delta},
            {"type": "content_block_stop", "index": i},
        ]
    if advisor := reply.advisor:
        advice = {f"{name}_tokens": advisor["usage"].get(name, 0) for name in ("input", "output")}
        advice |= {"type": "advisor_message", "model": advisor["model"]}
        advice |= {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
        usage["iterations"] = [advice, {"type": "message", **usage}]
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return message, events


def openai_usage(reply: Reply, prompt: str, completion: str) -> Json:
    used = reply.usage
    return {
        f"{prompt}_tokens": reply.prompt_tokens,
        f"{completion}_tokens": used["output"],
        f"{prompt}_tokens_details": {
            "cached_tokens": used["cache_read"],
            "cache_write_tokens": used["cache_write"],
        },
        f"{completion}_tokens_details": {"reasoning_tokens": used["reasoning"]},
        "total_tokens": reply.prompt_tokens + used["output"],
    }


def render_responses(reply: Reply) -> Rendered:
    items: list[Json] = []
    if reply.text:
        items.append(
            {
                "type": "message",
                "id": f"msg_{reply.id}",
                "role": "assistant",
                "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
            }
        )
    if call := reply.call:
        item = {"id": f"fc_{reply.id}", "call_id": f"call_{reply.id}", "name": call["name"]}
        if call.get("namespace"):
            item["namespace"] = call["namespace"]
        if isinstance(call["input"], str):
            items.append({**item, "type": "custom_tool_call", "input": call["input"]})
        else:
            items.append({**item, "type": "function_call", "arguments": json.dumps(call["input"])})
    head = {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": int(time.time()),
        "model": reply.model,
        "status": "in_progress",
        "output": [],
    }
    events: list[Json] = [{"type": "response.created", "response": head}]
    for i, item in enumerate(items):
        item["status"] = "completed"
        empty = {**item, "content": []} if item["type"] == "message" else item
        events.append({"type": "response.output_item.added", "output_index": i, "item": empty})
        if item["type"] == "message":
            events.append(
                {
                    "type": "response.output_text.delta",
                    "item_id": item["id"],
                    "output_index": i,
                    "content_index": 0,
                    "delta": reply.text,
                }
            )
        events.append({"type": "response.output_item.done", "output_index": i, "item": item})
    response = {
        **head,
        "status": "completed",
        "output": items,
        "usage": openai_usage(reply, "input", "output"),
    }
    if reply.refused:
        response |= {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    events.append({"type": f"response.{response['status']}", "response": response})
    return response, [{**event, "sequence_number": i} for i, event in enumerate(events)]


def render_chat(reply: Reply) -> Rendered:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if call := reply.call:
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        message["tool_calls"] = [
            {"index": 0, "id": f"call_{reply.id}", "type": "function", "function": function}
        ]
    head = {"id": f"chatcmpl-{reply.id}", "created": int(time.time()), "model": reply.model}
    reason = "content_filter" if reply.refused else "tool_calls" if call else "stop"
    finish = {"index": 0, "finish_reason": reason}
    usage = openai_usage(reply, "prompt", "completion")
    chunk = {**head, "object": "chat.completion.chunk"}
    plain = {**head, "object": "chat.completion", "usage": usage}
    return {**plain, "choices": [{**finish, "message": message}]}, [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{**finish, "delta": {}}]},
        {**chunk, "choices": [], "usage": usage},
    ]


def render_gemini(reply: Reply) -> Rendered:
    used = reply.usage
    parts: list[Json] = [{"text": reply.text}] if reply.text else []
    if call := reply.call:
        parts.append({"functionCall": {"name": call["name"], "args": call["input"]}})
    usage = {
        "promptTokenCount": reply.prompt_tokens,
        "cachedContentTokenCount": used["cache_read"],
        "candidatesTokenCount": used["output"] - used["reasoning"],
        "thoughtsTokenCount": used["reasoning"],
        "totalTokenCount": reply.prompt_tokens + used["output"],
    }
    reason = "SAFETY" if reply.refused else "STOP"
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": reason}
    response = {
        "responseId": reply.id,
        "modelVersion": reply.model,
        "candidates": [candidate],
        "usageMetadata": usage,
    }
    return response, [response]


RENDERERS = {
    "anthropic": render_anthropic,
    "responses": render_responses,
    "chat": render_chat,
    "gemini": render_gemini,
}
