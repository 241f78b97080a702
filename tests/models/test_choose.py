import subprocess
import sys

import pytest

from tallow.config.models import Settings
from tallow.models.choose import bounds_output, model_settings, why_unusable

TARGET = {"backend": "openai", "name": "a", "base_url": "http://localhost/v1", "timeout_s": 9}


def stored(model, optimizer=(), agent=()):
    settings = Settings(agent=dict(agent), night={"model": model, "optimizer": dict(optimizer)})
    return Settings.model_validate_json(settings.model_dump_json())


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [
        ({}, TARGET),
        ({"name": "b"}, TARGET | {"name": "b"}),
        ({"backend": "openai", "timeout_s": 300}, TARGET | {"timeout_s": 300}),
        ({"backend": "claude"}, {"backend": "claude", "name": None, "base_url": None}),
        ({"backend": "claude"}, {"timeout_s": 9}),
    ],
)
def test_the_optimizer_inherits_what_it_does_not_set(optimizer, expected):
    model = model_settings(stored(TARGET, optimizer), "optimizer")
    assert {name: getattr(model, name) for name in expected} == expected


@pytest.mark.parametrize("role", ["target", "optimizer"])
def test_with_no_backend_the_agent_answers(role):
    settings = stored({}, agent={"model": "haiku"})
    model = model_settings(settings, role)
    assert (model.backend, model.name) == ("claude", "haiku")
    assert not bounds_output(settings, role)
    assert bounds_output(stored(TARGET), role)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"backend": "openai"}, "Set `name` under [night.model]"),
        ({"backend": "openai", "name": "m"}, "OPENAI_API_KEY is not set"),
        ({"backend": "anthropic", "name": "m", "api_key_env": "MINE"}, "MINE is not set"),
        ({"backend": "azure", "name": "m"}, "Set `base_url`"),
        (TARGET | {"base_url": "localhost:8080"}, "http://"),
        (TARGET | {"base_url": "http://localhost:port"}, "http://"),
        (TARGET | {"api_key_env": "sk-pasted"}, "not the key itself"),
        ({"backend": "command"}, "under [agent]"),
        ({}, "was not found"),
    ],
)
def test_what_is_missing_is_named(tmp_path, model, cause):
    assert cause in why_unusable(stored(model, agent={"command": ["./no"]}), "target", tmp_path)


@pytest.mark.parametrize("model", [TARGET, {"backend": "mock"}, {"backend": "handoff"}])
def test_local_backends_need_no_key(tmp_path, model):
    assert why_unusable(stored(model), "optimizer", tmp_path) is None


def test_choosing_imports_no_http_client():
    code = "import sys, tallow.models.choose; print({'httpx2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
