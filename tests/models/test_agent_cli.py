import pytest

from tallow.budget.usage import Usage
from tallow.config.models import Settings
from tallow.models.choose import open_model
from tallow.models.contract import ModelError, Prompt

SPEND = """echo '{"id": "a", "usage": {"input": 5, "output": %d}}';"""


def ask(root, script, **model):
    agent = {"name": "command", "command": ["sh", "-c", script]}
    settings = Settings(agent=agent, night={"model": model})
    opened = open_model(settings, "target", root=root, run_folder=root / "run", held_locks=())
    return opened.complete("0" * 16, Prompt("judge", ("Skill.",), "Task."))


def test_a_command_gets_the_whole_prompt_and_its_purpose_in_the_project_root(tmp_path):
    completion = ask(tmp_path, "echo $TALLOW_STAGE; pwd; cat")
    assert completion.text == f"judge\n{tmp_path}\nSkill.\n\nTask."
    assert [request.estimated for request in completion.requests] == [True]
    assert list((tmp_path / "run" / "calls").iterdir()) == []


def test_a_failed_call_carries_each_request_once(tmp_path):
    with pytest.raises(ModelError, match="code 3: broken") as caught:
        ask(tmp_path, SPEND % 1 + SPEND % 9 + "echo broken >&2; exit 3")
    assert [request.usage for request in caught.value.requests] == [Usage(5, 9)]


def test_a_call_that_outlasts_its_timeout_may_be_retried(tmp_path):
    with pytest.raises(ModelError, match="timeout_s") as caught:
        ask(tmp_path, "sleep 60", timeout_s=0.2)
    assert (caught.value.retryable, caught.value.maybe_billed) == (True, True)


def test_a_refusal_is_one_bad_answer_and_is_counted(tmp_path):
    completion = ask(tmp_path, SPEND % 1 + """echo '{"safety_refusal": "No."}'; exit 1""")
    assert "refused" in completion.text
    assert [request.usage for request in completion.requests] == [Usage(5, 1)]
