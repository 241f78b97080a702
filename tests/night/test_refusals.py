from dataclasses import replace

import pytest

from tallow.config.night import Model
from tallow.models.api import open_api
from tallow.night.tasks.task import Check
from tests.support.nights import SampleNight, world_tasks
from tests.support.project import read_jsonl
from tests.support.provider import FakeProvider

FILTERED = {"error": {"status": 400, "type": "content_filter"}}
REFUSED = {"text": "Half", "refuse": True, "usage": {"input": 50}}


@pytest.mark.parametrize("turn", [FILTERED, REFUSED])
@pytest.mark.parametrize("grading", ["rule", "rubric"])
def test_a_refusal_fails_its_task_alone_and_is_sent_only_once(tmp_path, turn, grading):
    tasks = world_tasks(2, 2)
    # Any words at all would pass this check.
    passable = {"checks": (Check("not_contains", "wrong"),), "grading": grading}
    tasks[::2] = [replace(task, intent=f"Banned {task.id}", **passable) for task in tasks[::2]]
    script, sent = {"rules": [{"match": "Banned", "turns": [turn]}]}, tmp_path / "sent.jsonl"
    with FakeProvider(script, tmp_path / "bill.jsonl", dump=sent) as provider:
        model = open_api(Model(backend="azure", name="m", base_url=provider.url))
        night = SampleNight(tmp_path, tasks, model=model)
        night.go(max_tokens_per_night=1)
        report = night.go(max_tokens_per_night=0)
        assert report["tokens_used"] == sum(provider.total().values())
    assert report["baseline_score"] == 0
    assert "The model or its content filter refused t2, t0: scored 0." in report["notes"]
    prompts = [str(request["body"]) for request in read_jsonl(sent)]
    assert sum("Banned" in prompt for prompt in prompts) == 2
    assert any("<request>" in prompt for prompt in prompts)
    assert not any("<rubric>" in prompt for prompt in prompts)
