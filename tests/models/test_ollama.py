"""A server that counts and cuts prompts as Ollama does, with a token for each word."""

import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tallow.config.night import Model
from tallow.models.api import open_api
from tallow.models.contract import ModelError, Prompt
from tallow.night.account import upper_bound_tokens


class Ollama(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        words = " ".join(message["content"] for message in sent["messages"]).split()
        tokens = server.count(len(words))
        server.billed.append(tokens + 1)
        reply = {
            "system_fingerprint": "fp_ollama",
            "choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 1},
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


@pytest.fixture
def ollama():
    def serve(count):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Ollama))
        server.count, server.billed = count, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/v1"
        return open_api(Model(backend="openai", name="qwen3", base_url=url)), server.billed

    with ExitStack() as stack:
        yield serve


def prompt_of(words, word="word"):
    return Prompt("attempt", (f"{word} " * (words - 1),), "Task.")


@pytest.mark.parametrize(
    ("context", "kept"), [(4_096, 4_096), (4_096, 4_095), (4_096, 2_050), (10_000, 5_002)]
)
def test_a_cut_prompt_is_no_answer_and_the_remedy_is_named(ollama, context, kept):
    model, billed = ollama(lambda tokens: kept if tokens > context else tokens)
    with pytest.raises(ModelError, match=rf"to {kept:,} tokens.*OLLAMA_CONTEXT_LENGTH") as caught:
        model.complete("", prompt_of(context + 1))
    assert not caught.value.retryable
    assert [request.usage.raw for request in caught.value.requests] == billed
    assert sum(billed) <= upper_bound_tokens(prompt_of(context + 1), 1)


@pytest.mark.parametrize("word", ["7", "word", "-" * 40, "словосочетание"])
@pytest.mark.parametrize("words", [30, 2_050, 3_333])
def test_a_whole_prompt_raises_no_alarm_and_is_checked_once_at_most(ollama, words, word):
    model, billed = ollama(lambda tokens: tokens)
    replies = [model.complete("", prompt_of(words, word)) for _ in range(2)]
    assert [reply.text for reply in replies] == ["ok", "ok"]
    assert [request.usage.raw for reply in replies for request in reply.requests] == billed
    assert len(billed) <= 3


def test_a_release_that_leaves_cached_tokens_out_raises_no_alarm(ollama):
    counts = iter([2_050, 3, 3, 3, 0])
    model, _ = ollama(lambda tokens: next(counts))
    assert [model.complete("", prompt_of(2_050)).text for _ in range(4)] == ["ok"] * 4
