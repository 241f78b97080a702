import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tallow.config.models import Settings
from tallow.night.tasks.harvest import harvest
from tallow.night.tasks.messages import kind_of
from tallow.night.tasks.mining import mine_for_review
from tallow.store.database import Store
from tests.night.tasks.test_mining import type_to_claude


def wordings(name):
    kind = None
    for line in (Path(__file__).parent / "samples" / name).read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif kind and line:
            answer_before, _, message = line.rpartition(" >> ")
            yield message, answer_before or "Done.", kind


def harvested(project):
    with Store() as store:
        found = harvest(store, None, project.root, Settings().night)
    return mine_for_review(found, Settings()).tasks


def test_each_wording_is_of_its_kind():
    cases = [*wordings("wordings.txt")]
    assert {kind for *_, kind in cases} == {"request", "correction", "aside"}
    assert [(message, before, kind_of(message, before)) for message, before, _ in cases] == cases


def test_most_wordings_that_the_rules_were_not_tuned_on_are_told_apart():
    cases = wordings("untuned-wordings.txt")
    assert sum(kind_of(message, before) == kind for message, before, kind in cases) >= 24


def test_a_correction_after_go_aheads_belongs_to_the_request_before_them(project):
    go_aheads = ["Yes, go ahead please."] * 12
    type_to_claude(project.root, "s", "Plan the release notes", *go_aheads, 'No, end with "Bye".')
    [task] = harvested(project)
    assert (task.intent, task.checks[0].arg) == ("Plan the release notes", "Bye")


@pytest.mark.parametrize(
    ("prompt", "count"),
    [
        ("Do the task.\n\n# Skill\nBe brief.\n\n# Memory\n\n# Task\nWrite a note.", 0),
        ("Score this from 0 to 1.\n\n# Rubric\nIt is brief.\n\n# Response\nA note.", 0),
        ("You are SkillOpt's optimizer. Propose edits.", 0),
        ("Explain how SkillOpt scores a skill on a task.", 1),
        ("# Task\nWrite a skill for release notes.", 1),
    ],
)
def test_skillopts_own_calls_are_left_out(project, prompt, count):
    type_to_claude(project.root, "s", prompt)
    assert len(harvested(project)) == count


def test_an_archived_codex_session_of_user_message_events_is_read(project):
    log = Path.home() / ".codex/archived_sessions/rollout-2026-01-01T00-00-00-abc.jsonl"
    log.parent.mkdir(parents=True)
    stamp = datetime.fromtimestamp(time.time() - 5, UTC).isoformat()
    records = [
        ("session_meta", {"id": "abc", "cwd": str(project.root)}),
        ("event_msg", {"type": "user_message", "message": "Write the release notes"}),
    ]
    lines = (json.dumps({"timestamp": stamp, "type": t, "payload": p}) for t, p in records)
    log.write_text("\n".join(lines) + "\n")
    assert [task.intent for task in harvested(project)] == ["Write the release notes"]
