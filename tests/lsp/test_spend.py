"""What Show Spend is told of a person's own sessions, and of what it cannot count."""

import time
from datetime import UTC, datetime, timedelta

from tallow.agents.logs import Log
from tallow.lsp.cockpit import answer
from tallow.meter.index import Indexer, stamped
from tallow.meter.watcher import Coverage, Watcher
from tallow.meter.windows import WEEK, Window, save_window
from tallow.store.database import Store
from tests.support.logs import append
from tests.support.lsp_client import lsp_session
from tests.support.own_logs import claude_log, claude_reply, spend
from tests.support.project import wait_for


def charts(project, coverage):
    return answer("tallow/spend", project.root, {}, coverage)


def after_a_look(project):
    with Store() as store:
        watcher = Watcher(store, project.root, lambda logs: None)
        watcher.look()
    return charts(project, watcher.coverage)


def test_own_sessions_alone_give_totals_splits_and_budgets(project, tmp_path):
    project.configure(usage={"max_tokens_per_day": 4000})
    for days, tokens in [(0, 1000), (3, 200), (20, 30), (40, 4)]:
        at = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        model = "local-model" if days == 3 else "claude-sonnet-4-6"
        spend(project.root, str(days), tokens, session=str(days), at=at, model=model)
    spend(tmp_path / "elsewhere", "other", 50_000)
    with Store() as store:
        save_window(store.directory, Window("claude", WEEK, 42, time.time() + 9999, time.time()))

    shown = after_a_look(project)
    assert (shown["run"], shown["progress"], shown["gaps"]) == (None, "", [])
    assert [figure for figure, _ in shown["totals"]] == ["1k", "1.2k", "1.23k"]
    assert shown["totals"][1][1].endswith("+ unpriced")
    assert shown["agents"]["labels"] == ["claude"]
    assert shown["agents"]["series"][0]["tokens"] == [1230]
    assert shown["models"]["labels"] == ["claude-sonnet-4-6", "local-model"]
    assert shown["models"]["series"][0]["tokens"] == [1030, 200]
    day, week = shown["budgets"]
    assert "1,000 of 4,000" in day["text"]
    assert (day["share"], week["share"]) == (0.25, 0.42)


def test_while_logs_are_read_it_says_how_far(project):
    logs = [Log("claude", str(spend(project.root, name, session=name))) for name in "abc"]
    assert charts(project, Coverage())["progress"].startswith("Looking for")
    with Store() as store:
        Indexer(store).index(stamped(logs[:1]))
    assert "1 of 3" in charts(project, Coverage(logs))["progress"]


def test_what_cannot_be_counted_is_named_for_this_project_alone(project, tmp_path):
    for folder in (project.root, tmp_path / "elsewhere"):
        reply = claude_reply("a", folder)
        del reply["message"]["usage"]
        append(claude_log(folder, "silent"), reply)
        claude_log(folder, "torn").write_text('{"type":"assistant","usage":{\n')
    with Store() as store:
        Indexer(store).index(stamped([Log("claude", str(claude_log(folder, "torn")))]))

    shown = after_a_look(project)
    assert shown["totals"] == []
    lines, silent = shown["gaps"]
    assert f"{claude_log(project.root, 'torn')} (1)" in lines
    assert str(claude_log(project.root, "silent")) in silent
    assert "elsewhere" not in lines + silent


def test_a_watch_that_is_off_or_has_failed_is_a_gap(project):
    [off] = charts(project, None)["gaps"]
    assert "watch = false" in off
    [failed] = charts(project, Coverage(is_behind=False, failure="disk I/O error"))["gaps"]
    assert failed.endswith("not being counted: disk I/O error")


async def test_the_server_answers_with_what_its_own_watch_has_counted(project):
    append(spend(project.root, "a", 600), {"type": "user", "text": "x" * 2_000_000})
    async with lsp_session(project.root) as editor:
        while (
            shown := await editor.client.protocol.send_request_async("tallow/spend", {})
        ).progress:
            pass
    assert (shown.totals[0][0], shown.gaps) == ("600", [])


def test_a_run_whose_agent_gave_no_usage_is_unknown_and_not_nothing(project):
    project.script(develop=[[{"wait_for": "never"}]])
    project.tallow("run", "--detach")
    wait_for(project.launches)
    project.tallow("stop")
    shown = after_a_look(project)
    assert shown["run"]["isUnknown"]
    assert shown["gaps"][0].startswith("Runs whose agent reported no usage")


def test_a_run_under_a_dollar_cap_is_not_said_to_have_no_cap(project):
    project.settings["prices"] = [{"model": "own", "input": 1_000, "output": 1_000}]
    project.configure(agent={"model": "own"}, limits={"max_usd_per_run": 2})
    project.script(develop=[[{"spend": 490, "shell": "date > a"}]])
    project.tallow("run")
    figures = charts(project, None)["run"]["figures"]
    assert figures[1:3] == [["25%", "of its cap of $2"], ["$0.50", "estimated at list prices"]]
