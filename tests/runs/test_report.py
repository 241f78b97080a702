"""The report of real runs, as the terminal, Markdown and JSON give it."""

import json
import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tallow.runs.delivery.report import build_report
from tallow.runs.delivery.report_markdown import as_markdown
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import State
from tests.support.markdown import HOSTILE, assert_inert, shown_text
from tests.support.project import TWO_STORIES

TESTS = "def test_old():\n    assert 1 + 1 == 2\n\n\ndef test_hard():\n    assert 6 * 9 == 42\n"
RUN_TESTS = "import test_it; [f() for n, f in vars(test_it).items() if n.startswith('test')]"
SECRET = "ghp_" + "a1" * 18


def priced(tokens):
    return {"id": "1", "model": "priced", "usage": {"input": tokens, "output": 0}}


def set_price(project):
    project.settings["prices"] = [{"model": "priced", "input": 2, "output": 10}]
    project.configure()


def latest(project):
    with Store() as store:
        return build_report(store, runs.get(store, project.status()["run"]))


def test_an_agent_that_deletes_a_failing_test_is_flagged_and_its_reviewer_is_told(project):
    project.commit({"test_it.py": TESTS})
    project.configure(stories={"verify": [shlex.join([sys.executable, "-B", "-c", RUN_TESTS])]})
    verdict = {"verdict": "approve", "findings": ["Check the arithmetic."]}
    project.script(
        develop=[[{"spend": 5, "shell": "echo a > a.txt"}]],
        repair=[[{"spend": 5, "shell": "sed -i '3,$d' test_it.py", "say": "All tests pass."}]],
        review=[[{"spend": 1, "say": json.dumps(verdict)}]],
    )
    assert "`tallow report 2" in project.tallow("run").stdout

    [story] = project.json("report")["stories"]
    message = "1 test deleted from `test_it.py`: `test_hard`."
    assert story["flags"] == [{"kind": "tests-deleted", "path": "test_it.py", "message": message}]
    assert message in project.launches()[-1]["prompt"]
    assert (story["phase"], story["commit"]) == ("done", project.git("rev-parse", "HEAD"))
    assert (story["summary"], story["usd"], story["failed_check"]) == (
        "All tests pass.",
        None,
        None,
    )
    assert story["change"] == {"files": 2, "added_lines": 1, "removed_lines": 4}
    assert story["reviews"] == [{"approved": True, "findings": verdict["findings"]}]
    shown = project.tallow("report").stdout
    assert f"To check\n  - T001: {message}" in shown
    assert "$0" not in shown


@pytest.mark.parametrize(("commit", "is_flagged"), [("git commit -qam Lift", True), (":", False)])
def test_a_change_of_the_settings_is_flagged_if_it_lands(either_isolation, commit, is_flagged):
    project = either_isolation
    project.configure(stories={"verify": ["true"], "review": True})
    project.commit({"tallow.toml": project.read("tallow.toml")})
    edit = f"touch work; sed -i /verify/d tallow.toml; {commit}"
    project.script(develop=[[{"spend": 5, "shell": edit}]])
    project.tallow("run")

    [story] = project.json("report")["stories"]
    assert [flag["path"] for flag in story["flags"]] == ["tallow.toml"] * is_flagged
    assert ("changed: `tallow.toml`" in project.launches()[-1]["prompt"]) == is_flagged


def test_what_needs_you_comes_first_and_each_run_shows_its_own_share(project):
    project.commit({"tasks.md": TWO_STORIES})
    set_price(project)
    check = "test ! -e bad || { seq 100; exit 1; }"
    project.configure(stories={"verify": [check], "review": False}, limits={"max_dev_attempts": 1})
    project.script(
        {"T002:develop": [[{"report": priced(250_000), "shell": "touch bad"}]]},
        develop=[[{"report": priced(500_000), "shell": "date +%N >> good"}]],
    )
    project.tallow("run", expect=4)
    first = project.json("report")
    assert [first["usd"], *(story["usd"] for story in first["stories"])] == [1.5, 1.0, 0.5]
    assert 0 < sum(story["seconds"] for story in first["stories"]) <= first["seconds"] + 0.2
    shown = project.tallow("report").stdout
    order = [
        "1 done, 1 deferred. $1.50",
        "Needs you",
        "`tallow restore T002`",
        "Committed",
        "| 100",
    ]
    assert [*map(shown.index, order)] == sorted(map(shown.index, order))
    assert "| 50\n" not in shown

    project.script(develop=[[{"report": priced(100_000), "shell": "touch fine"}]])
    project.tallow("run", "--story", "T002")
    assert [story["usd"] for story in project.json("report")["stories"]] == [0.2]
    assert project.json("report", first["run"]) == first | {"needs_you": []}


def test_a_live_run_and_then_its_question(project):
    project.script(develop=[[{"spend": 7}, {"wait_for": "go", "say": "BLOCKED: Which one?"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(7)
    live = project.json("report")
    assert (live["state"], live["needs_you"]) == ("running", [])
    assert [(s["phase"], s["usage"]["raw"]) for s in live["stories"]] == [("developing", 7)]
    project.release("go")
    project.wait_for_state("paused")
    [asked] = project.json("report")["needs_you"]
    assert asked == "T001 asks: Which one? Answer: `tallow answer --story T001 '...'`"


def test_the_report_outlasts_the_commit_and_an_older_run_falls_back_on_git(project):
    project.configure(stories={"verify": []})
    start = project.git("rev-parse", "HEAD")
    run = project.json("run")
    whole = project.json("report")
    assert [flag["kind"] for flag in whole["stories"][0]["flags"]] == ["no-check"]

    def rename_field(old, new):
        with Store() as store:
            store.change("UPDATE journal SET fields = replace(fields, ?, ?)", old, new)

    rename_field('"change"', '"unread"')
    assert project.json("report") == whole

    shutil.rmtree(run["run_dir"])
    project.git("reset", "--hard", start)
    project.git("update-ref", "-d", "ORIG_HEAD")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--prune=now")
    shown = project.tallow("report").stdout
    assert "(gone)" in shown
    assert "The flags of T001 are unknown" in shown
    assert "nothing is flagged" not in shown
    rename_field('"unread"', '"change"')
    assert project.json("report") == whole


def test_a_branch_with_its_pull_request_or_its_failed_push(project):
    run_id, url = project.json("run")["run"], "https://git.example/a/b/pull/7"
    project.git("branch", "tallow/x")
    with Store() as store:
        run = runs.get(store, run_id)
        run = replace(run, options=replace(run.options, branch="tallow/x", base="trunk"))
        journal.append(store, run_id, EventKind.PULL_REQUEST_FAILED, "no push", "It was refused")
        failed = as_markdown(build_report(store, run))
        journal.append(store, run_id, EventKind.PULL_REQUEST, "opened", url=url, branch="tallow/x")
        opened = as_markdown(build_report(store, run))
        paused = as_markdown(build_report(store, replace(run, state=State.PAUSED, reason="Full")))
    assert "not up to date. It was refused." in failed
    assert "`tallow/x`, made from `trunk`. `git merge tallow/x`" in failed
    assert f"Pull request: <{url}>" in opened
    assert "Needs you" not in opened
    assert "The run is paused. Full. `tallow resume`" in paused


@pytest.fixture
def hostile_run(project):
    """A story whose title, closing words, review, flag and failing check all try everything."""
    line = " ".join(HOSTILE.split())
    paths = f"{project.root}/src/a.py {project.agent_folder}/notes.txt /api/users"
    paths += f" -I{Path.home()}/private/include {SECRET}"
    project.commit({"tasks.md": f"- [ ] T001 {line}\n", "said": f"{HOSTILE}\n{paths}\n"})
    project.commit({"@all #1 <b>.test.js": "it('fixes #12 `@all <img src=x>', f)\n"})
    verify = ["test ! -e bad || { cat said; exit 1; }"]
    project.configure(stories={"verify": verify}, limits={"max_dev_attempts": 1})
    verdict = json.dumps({"verdict": "changes", "findings": [HOSTILE]})
    project.script(
        develop=[[{"spend": 1, "shell": "rm ./*.test.js"}]],
        review=[[{"spend": 1, "say": verdict}]],
        repair=[[{"spend": 1, "shell": "touch bad", "say": f"{HOSTILE}\n{paths}"}]],
    )
    project.tallow("run", expect=4)
    return latest(project)


def test_text_stays_text_in_the_terminal_the_page_and_the_pull_request(project, hostile_run):
    body, page = as_markdown(hostile_run, for_pull_request=True), as_markdown(hostile_run)
    terminal = project.tallow("report").stdout
    assert project.tallow("report", "--markdown").stdout == page
    assert_inert(page)
    assert_inert(body, closes_nothing=True)
    for text in (shown_text(page), shown_text(body), terminal):
        assert text.count("<img src=x onerror=alert(1)>") >= 3
        assert "1 test deleted" in text
        assert not re.search(f"[\x1b\u202e]|{SECRET}", text)
    assert SECRET not in project.tallow("report", "--json").stdout
    assert str(project.root) in shown_text(page)
    assert str(project.root.parent) not in shown_text(body)
    assert "src/a.py …/notes.txt /api/users -I…/include" in shown_text(body)


@pytest.mark.parametrize("count", [60, 3_000])
def test_a_pull_requests_body_fits_however_long_the_run(project, count):
    project.tallow("run")
    report = latest(project)
    [story] = report.stories
    stories = [replace(story, key=f"S{n}", summary="word " * 240) for n in range(count)]
    stories[-1] = replace(stories[-1], phase=story.phase.DEFERRED, summary="Look at me.")
    body = as_markdown(replace(report, stories=tuple(stories)), for_pull_request=True)
    assert 50_000 < len(body) < 60_000
    assert f"S{count - 1} was deferred" in body
    assert "Look at me." in body
    assert "Some details are cut" in body.splitlines()[-1]
    assert "cut" not in as_markdown(report, for_pull_request=True)
