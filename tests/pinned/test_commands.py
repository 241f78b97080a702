import json

import pytest

from tests.pinned.scripts import HOLD, SKILL, WORK, prepare_night, spend, verdict
from tests.support.project import TWO_STORIES, read_jsonl
from tests.support.provider import FakeProvider

COMMANDS = (
    *("demo", "init", "doctor", "run", "night", "sweep", "schedule", "answer", "resume", "stop"),
    *("budget", "harvest", "adopt", "undo", "status", "usage", "runs", "journal", "backlog"),
    *("prune", "lsp"),
)
GROUPINGS = ("day", "project", "model", "story")


def test_help(pin):
    pin.tallow(*(f"{command} --help" for command in COMMANDS))
    pin.tallow("--help", "--version", "runn", "usage --nope")
    pin.compare()


def test_set_up_and_refusals(pin, project, scratch_user):
    pin.both("backlog", "status", "runs", "journal", "budget", "resume", "stop", "usage")
    pin.both("answer yes", "adopt", "undo", "prune", "sweep", "harvest", "run --story T9")
    pin.tallow("run --max-stories x", "budget nope 5", "backlog nope.md", "night --tasks nope.json")
    pin.both("schedule --show", "schedule --at 04:30", "schedule --show")
    pin.files(scratch_user, "bin/crontab.table")
    pin.both("schedule --remove", "schedule --at 25:00")
    project.write("tallow.toml", "[limits]\nmax_token_per_story = 1\ncache_read_weight = 10\n")
    pin.both("run")
    (project.root / "tallow.toml").unlink()
    pin.both("init")
    pin.files(project.root, "tallow.toml")
    pin.both("budget max_tokens_per_story 5000")
    pin.files(project.root, "tallow.toml")
    pin.compare()


def test_stories(pin, project):
    project.commit({"tasks.md": TWO_STORIES + "- [ ] T003 Add the third thing\n"})
    project.configure(stories={"verify": ["test ! -e work-T002.txt"]})
    project.script(
        {
            "T001:review": [verdict("changes", "It has no test."), verdict("approve")],
            "T003:develop": [[spend(300), WORK]],
        },
        develop=[[spend(100), WORK, {"say": "I added it."}]],
        review=[verdict("escalate", "Red or blue?"), verdict("approve")],
    )
    pin.both("run --dry-run")
    pin.tallow("run")
    pin.both("status", "runs")
    pin.tallow("answer Blue")
    pin.both("status", "journal", "budget", "backlog", "backlog deferred-work.md")
    for grouping in GROUPINGS:
        pin.tallow(f"usage --by {grouping} --json", f"usage --by {grouping} --csv")
    # Sessions that spent the same come in the order of their random ids.
    pin.note_lines("usage by session", pin.run("usage --by session --csv")[1])
    pin.tallow("usage", "usage --by model", "usage --by story")
    pin.files(project.root, "tasks.md", "deferred-work.md")
    pin.files(pin.data, "**/ATTENTION")

    pin.both("sweep --dry-run")
    project.configure(stories={"verify": ["true"], "review": False})
    rulings = {"triage": [{"action": "bundle", "ids": ["DW-1"], "note": "Add it after all"}]}
    project.script(triage=[[spend(5), {"say": json.dumps(rulings)}]], develop=[[spend(7), WORK]])
    pin.tallow("sweep --json", "runs")
    pin.files(project.root, "deferred-work.md")
    pin.prompts()
    pin.repository()
    pin.store()
    pin.both("prune --older-than 0 --dry-run")
    pin.tallow("prune --older-than 0", "runs --json")
    pin.compare()


def test_stop_and_resume_in_a_worktree(pin, project):
    project.configure(stories={"isolation": "worktree", "review": False})
    project.script(develop=[[WORK, spend(100), HOLD], [spend(50), WORK]])
    # What it prints depends on how far the worker has got.
    pin.note("exit code of tallow run --detach", pin.run("run --detach")[0])
    pin.wait_for_requests(1)
    pin.both("status", "run")
    pin.tallow("budget max_tokens_per_story 3000000 --story T001", "stop", "status --json")
    project.configure(limits={"max_dev_attempts": 3})
    pin.tallow("resume", "journal --json")
    pin.prompts()
    pin.repository()
    pin.store(with_settings=True)
    pin.compare()


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_parked(pin, project, isolation):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(stories={"on_question": "park", "isolation": isolation})
    project.script(
        develop=[[spend(100), WORK]],
        review=[verdict("escalate", "Red or blue?"), verdict("approve")],
    )
    pin.tallow("run", "status --json", "answer Blue --story T002")
    pin.repository()
    pin.store("progress", "questions", "holds")
    pin.tallow("answer Blue --story T001 --json")
    pin.repository()
    pin.store("journal", "progress", "questions", "holds")
    pin.compare()


def test_night(pin, project):
    prepare_night(project, model={"backend": "mock"})
    pin.both("night --estimate")
    pin.tallow("night")
    pin.both("status", "journal", "runs", "adopt --dry-run")
    pin.files(pin.data, "**/report.json", "**/report.md", "**/evidence.jsonl", "**/ATTENTION")
    pin.tallow("adopt --skill nope", "adopt")
    pin.note("adopted", project.read(SKILL) + project.read("CLAUDE.md"))
    pin.tallow("undo")
    pin.note("undone", project.read(SKILL) + project.read("CLAUDE.md"))
    pin.tallow("adopt --json", "undo --json", "adopt --discard")
    pin.store()
    pin.tallow("night --dry-run --json")
    pin.compare()


def test_night_handed_off(pin, project):
    prepare_night(project, model={"backend": "handoff"})
    pin.tallow("night", "resume --json")
    pin.files(pin.data, "**/PROMPTS.md")
    pin.compare()


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
def test_night_on_an_api(pin, project, tmp_path, backend):
    usage = {"input": 100, "output": 10, "cache_read": 50}
    refusal = {"status": 401, "message": "Wrong key.", "times": 1}
    busy = {"status": 429, "headers": {"retry-after": 0}, "times": 1}
    reply = {"text": "SHIPPED", "usage": usage}
    script = {
        "rules": [{"match": "note for 1.2", "turns": [reply | {"error": busy}]}],
        "fallback": reply | {"error": refusal},
    }
    sent = tmp_path / "sent.jsonl"
    with FakeProvider(script, tmp_path / "bill.jsonl", dump=sent) as provider:
        pin.aliases[provider.url] = "<provider>"
        model = {"name": "pinned", "base_url": provider.url, "api_key_env": "PINNED_KEY"}
        prepare_night(project, model={"backend": backend, **model})
        pin.env["PINNED_KEY"] = "dummy"
        pin.tallow("night", "resume --json")
    for request in read_jsonl(sent)[1:]:
        wanted = ("authorization", "x-api-key", "anthropic-version")
        headers = {name: request["headers"][name] for name in wanted if name in request["headers"]}
        # The order of a request's members is up to the library that sends it.
        body = json.loads(json.dumps(request["body"], sort_keys=True))
        pin.note(f"POST {request['path']} {json.dumps(headers)}", body)
    pin.store("journal", "ledger", "totals")
    pin.compare()
