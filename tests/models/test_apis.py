"""The API backends against the scripted provider. Its billing log is the oracle."""

import json
import socket
from contextlib import ExitStack

import pytest

from tallow.budget.usage import Usage, estimate_usage
from tallow.config.models import Settings
from tallow.models import failures
from tallow.models.choose import open_model
from tallow.models.contract import REFUSAL, Completion, ModelError, Prompt
from tests.support.project import read_jsonl
from tests.support.provider import FakeProvider

USAGE = {"input": 100, "output": 20, "cache_read": 3000, "cache_write": 400, "reasoning": 5}
PROMPT = Prompt("attempt", ("Skill.\n", "", "Memory.\n"), "Task.")
KEY = "an-unshaped-credential"
each_api = pytest.mark.parametrize("backend", ["openai", "anthropic"])


class Api:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack

    def open(self, backend, turn, **settings):
        dump = self._folder / "sent.jsonl"
        self.provider = FakeProvider({"fallback": turn}, self._folder / "bill.jsonl", dump=dump)
        self._stack.enter_context(self.provider)
        model = {"backend": backend, "name": "m", "base_url": self.provider.url}
        model |= {"api_key_env": "MINE", **settings}
        settings = Settings(night={"model": model})
        folder = self._folder
        self.model = open_model(settings, "target", root=folder, run_folder=folder, held_locks=())
        return self

    def ask(self, prompt=PROMPT):
        return self.model.complete("0" * 16, prompt)

    def failure(self):
        with pytest.raises(ModelError) as caught:
            self.ask()
        return caught.value

    def sent(self):
        return read_jsonl(self.provider.dump)


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    with ExitStack() as stack:
        yield Api(tmp_path, stack)


@pytest.mark.parametrize("backend", ["openai", "anthropic"])
def test_a_reply_that_ends_in_half_a_surrogate_pair_is_read_and_counted(api, backend):
    reply = api.open(backend, {"text": "Cut \ud83d", "usage": USAGE}).ask()
    assert reply.text == "Cut \ufffd"
    assert reply.requests[0].usage == Usage(**api.provider.total())


@pytest.mark.parametrize("backend", ["openai", "azure", "anthropic"])
def test_usage_equals_the_bill_under_a_new_id_each_time(api, backend):
    api.open(backend, {"text": "Привет", "usage": USAGE})
    replies = [api.ask(), api.ask(Prompt("judge", (), "Half a pair: \ud83d"))]
    first, second = (reply.requests[0] for reply in replies)
    assert replies[0].text == "Привет"
    assert first.usage + second.usage == Usage(**api.provider.total())
    assert first.id != second.id
    assert not first.estimated
    assert KEY in str(api.sent()[0]["headers"])


def test_a_compatible_server_gets_one_system_message_and_the_old_limit(api):
    api.open("openai", {"text": "ok"}, max_output_tokens=9).ask()
    messages = [
        {"role": "system", "content": "Skill.\nMemory.\n"},
        {"role": "user", "content": "Task."},
    ]
    assert api.sent()[0]["body"] == {"model": "m", "messages": messages, "max_tokens": 9}


def test_azure_is_called_at_its_v1_path_with_the_new_limit(api):
    api.open("azure", {"text": "ok"}).ask()
    [sent] = api.sent()
    assert sent["path"] == "/openai/v1/chat/completions"
    assert sent["body"].keys() == {"model", "messages", "max_completion_tokens"}


def test_a_gateway_to_a_reasoning_model_is_refused_the_old_limit_once(api):
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    api.open("openai", {"text": "ok", "error": {"status": 400, "message": message, "times": 1}})
    assert [api.ask().text, api.ask().text] == ["ok", "ok"]
    assert ["max_tokens" in sent["body"] for sent in api.sent()] == [True, False, False]


def test_anthropic_gets_at_most_four_cache_marks_and_no_blank_block(api):
    api.open("anthropic", {"text": "ok"}).ask(Prompt("attempt", (*"abc", "\n", *"def"), "Task."))
    blocks = api.sent()[0]["body"]["system"]
    assert [block["text"] for block in blocks] == list("abcdef")
    assert [block["text"] for block in blocks if "cache_control" in block] == list("abcf")


@pytest.mark.parametrize("suffix", ["", "/", "/v1"])
def test_anthropic_is_found_by_its_variable_and_gets_only_the_named_key(api, monkeypatch, suffix):
    server = api.open("anthropic", {"text": "ok"}).provider
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/gateway{suffix}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-key")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "another-token")
    api.open("anthropic", {}, base_url=None).ask()
    [sent] = api.sent()
    assert sent["path"] == "/gateway/v1/messages"
    assert sent["headers"]["authorization"] == f"Bearer {KEY}"
    assert sent["headers"]["anthropic-version"] == "2026-10-21"
    assert sent["headers"]["accept"] == sent["headers"]["content-type"] == "application/json"
    assert "another" not in str(sent)


def test_only_anthropic_gets_the_custom_headers_which_override_its_own(api, monkeypatch):
    lines = ["X-Team: a:b", "no header", " x-api-key : k\r", "Anthropic-Version: 1", "X-Name: Zoë"]
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "\n".join(lines))
    api.open("anthropic", {"text": "ok"}).ask()
    api.open("openai", {"text": "ok"}).ask()
    anthropic, openai = (sent["headers"] for sent in api.sent())
    wanted = {"x-team": "a:b", "x-api-key": "k", "anthropic-version": "1"}
    assert wanted.items() <= anthropic.items()
    assert not wanted.keys() & openai.keys()


def test_anthropic_follows_a_redirect_and_keeps_the_key_from_another_server(api):
    target = api.open("anthropic", {"text": "moved"}).provider
    moved = {"error": {"status": 307, "headers": {"location": f"{target.url}/v1/messages"}}}
    assert api.open("anthropic", moved).ask().text == "moved"
    assert ["authorization" in sent["headers"] for sent in api.sent()] == [True, False]
    assert "Check `name` and `base_url`" in str(api.open("openai", moved).failure())


@each_api
def test_the_proxy_in_the_environment_is_used(api, monkeypatch, backend):
    monkeypatch.setenv("http_proxy", api.open(backend, {"text": "by proxy"}).provider.url)
    monkeypatch.setenv("no_proxy", "")
    assert api.open(backend, {"text": "direct"}).ask().text == "by proxy"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert api.open(backend, {"text": "direct"}).ask().text == "direct"


@each_api
def test_a_connection_is_kept_alive_while_it_waits(api, monkeypatch, backend):
    kept_alive, close = [], socket.socket.close

    def note_and_close(connection):
        if connection.fileno() >= 0:
            kept_alive.append(connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        close(connection)

    monkeypatch.setattr(socket.socket, "close", note_and_close)
    api.open(backend, {"text": "ok"}).ask()
    assert any(kept_alive)


@each_api
def test_a_reply_without_usage_is_estimated(api, backend):
    [request] = api.open(backend, {"text": "ok", "body": {"usage": None}}).ask().requests
    assert (request.usage, request.estimated) == (estimate_usage(PROMPT.text, "ok"), True)


def truncated(text):
    choice = {"message": {"content": text}, "finish_reason": "length"}
    body = {"choices": [choice], "stop_reason": "max_tokens"}
    return {"text": text, "usage": USAGE, "body": body}


@each_api
def test_a_truncated_reply_is_an_answer_unless_it_is_empty(api, backend):
    error = api.open(backend, truncated("")).failure()
    assert "Raise max_output_tokens" in str(error)
    assert not error.retryable
    assert [request.usage for request in error.requests] == [Usage(**api.provider.total())]
    assert api.open(backend, truncated("Half")).ask().text == "Half"


@each_api
def test_only_passing_refusals_are_retryable_and_the_client_retries_none(api, backend):
    refusal = {"message": f"Not with {KEY}\x1b[2J", "headers": {"Retry-After": "7"}}
    api.open(backend, {"error": refusal})
    lasting, passing = [400, 401, 403, 404], [408, 409, 429, 500, 529]
    for status in lasting + passing:
        refusal["status"] = status
        error = api.failure()
        assert (error.retryable, error.retry_after_seconds) == (status in passing, 7)
        assert f"{status}: Not with [REDACTED] [2J" in str(error)
        assert not error.maybe_billed
    assert len(api.sent()) == len(lasting + passing)
    refusal.update(status=429, type="insufficient_quota")
    assert not api.failure().retryable


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "nan"}, None),
    ],
)
def test_retry_after_in_its_other_forms(api, headers, seconds):
    error = api.open("openai", {"error": {"status": 429, "headers": headers}}).failure()
    assert error.retry_after_seconds == seconds


@each_api
def test_a_timeout_may_have_been_billed_but_a_dead_server_was_not(api, backend):
    late = api.open(backend, {"text": "ok", "delay": 5}, timeout_s=0.3).failure()
    assert (late.retryable, late.maybe_billed, "timeout_s" in str(late)) == (True, True, True)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        dead = api.open(backend, {}, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}").failure()
    assert (dead.retryable, dead.maybe_billed) == (True, False)
    assert "cannot be reached" in str(dead)


def test_a_reply_that_is_no_completion_is_an_error(api):
    assert "not a completion" in str(api.open("openai", {"body": {"choices": None}}).failure())


@pytest.mark.parametrize(
    "choices",
    [[], [{"finish_reason": "error"}], [{"message": {"content": "Hal"}, "error": {"code": 502}}]],
)
def test_a_failure_inside_a_200_is_no_answer_and_its_usage_counts(api, choices):
    error = api.open("openai", {"text": "", "usage": USAGE, "body": {"choices": choices}}).failure()
    assert error.retryable
    assert [request.usage for request in error.requests] == [Usage(**api.provider.total())]


@each_api
@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>\nIs it 5?\n</think>\n\n4", "4"),
        ("Is it 5?\n</think>\n\n4", "4"),
        ("\n<thought>5?</thought><think>Not `</think>` yet: 6?</think>4", "4"),
        ("<think>Is it 5?", ""),
        (" Strip all up to `</think>`.", None),
        ("Models write <think>this</think> first.", None),
    ],
)
def test_reasoning_is_no_part_of_the_answer_and_is_counted(api, backend, text, answer):
    reply = api.open(backend, {"text": text, "usage": USAGE}).ask()
    assert reply.text == (text if answer is None else answer)
    assert reply.requests[0].usage == Usage(**api.provider.total())


@each_api
def test_a_reply_cut_off_in_its_reasoning_is_no_answer(api, backend):
    assert "Raise max_output_tokens" in str(api.open(backend, truncated("<think>5?")).failure())
    assert api.open(backend, truncated("5?</think>4, and")).ask().text == "4, and"
    api.provider.script["fallback"] = truncated("Is it 5? Or")
    assert "Raise max_output_tokens" in str(api.failure())


def chat(message, finish_reason="stop", **members):
    return {"body": {"choices": [{"message": message, "finish_reason": finish_reason}], **members}}


LONG, FOUR = "Is it 5? " * 100, {"type": "text", "text": "4"}


@pytest.mark.parametrize(
    "message",
    [
        {"content": "4", "reasoning_content": LONG},
        {"content": "4", "reasoning": LONG},
        {"content": f"<think>{LONG}</think>4"},
        {"content": [{"type": "reasoning", "text": LONG}, FOUR]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": LONG}]}, FOUR]},
    ],
)
def test_reasoning_sent_apart_is_left_out_and_is_in_an_estimate(api, message):
    reply = api.open("openai", chat(message, usage=None)).ask()
    assert reply.text == "4"
    assert reply.requests[0].usage.output >= len(LONG) // 4


@pytest.mark.parametrize(
    ("backend", "turn"),
    [
        ("anthropic", {"text": "Half", "refuse": True}),
        ("openai", {"text": "Half", "refuse": True}),
        ("openai", chat({"content": None, "refusal": "No."})),
        ("openai", chat({"content": [{"type": "refusal", "refusal": "No."}]})),
        ("openai", chat(None, "content_filter: PROHIBITED_CONTENT")),
    ],
)
def test_a_refusal_is_marked_and_counted(api, backend, turn):
    reply = api.open(backend, turn | {"usage": USAGE}).ask()
    assert reply.text == REFUSAL
    assert reply.requests[0].usage == Usage(**api.provider.total())


@pytest.mark.parametrize(
    ("backend", "error"),
    [
        ("azure", {"type": "content_filter", "message": "The response was filtered"}),
        ("anthropic", {"message": "Output blocked by content filtering policy"}),
    ],
)
def test_a_content_filters_400_is_a_refusal_that_costs_nothing(api, backend, error):
    assert api.open(backend, {"error": {"status": 400, **error}}).ask() == Completion(REFUSAL, ())


@pytest.mark.parametrize("period", ["Minute", "Day"])
def test_googles_429_passes_after_its_delay_unless_the_days_quota_is_spent(api, period):
    quota = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = [{"violations": [quota]}, {"retryDelay": "37.5s"}]
    said = "You exceeded your current quota, please check your plan and billing details."
    error = {"status": 429, "message": said, "more": {"details": details}}
    failure = api.open("openai", {"error": error}).failure()
    assert (failure.retryable, failure.retry_after_seconds) == (period == "Minute", 37.5)
    assert ("quota for the day" in str(failure)) == (period == "Day")

    in_a_list = json.dumps([{"error": {"message": said, "details": details}}], indent=2)
    by_a_gateway = json.dumps({"error": {"message": in_a_list}})
    assert failures.error_message(in_a_list) == said
    for body in (in_a_list, by_a_gateway):
        assert failures.retry_after_seconds({}, body) == 37.5
        assert failures.is_passing(429, body) == (period == "Minute")
