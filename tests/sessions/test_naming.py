from tallow.budget.usage import Request, Terms, Usage
from tallow.config.agents import Agent
from tallow.sessions.naming import Naming


def test_a_request_with_no_model_takes_the_last_one_used_or_else_the_one_asked_for():
    nameless = Request("t", "1", Usage(1))
    local = Request("t", "2", Usage(1), "qwen3", terms=Terms("ollama"))
    no_tokens = Request("t", "3", Usage(), "other")
    first, *_, last = Naming(Agent(model="haiku")).named([nameless, local, no_tokens, nameless])
    assert first.model.startswith("claude-haiku-")
    assert (last.model, last.terms.provider) == ("qwen3", "ollama")
