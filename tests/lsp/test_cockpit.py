"""The cockpit's requests, in process, over a real store and a real repository."""

from pathlib import Path

import pytest

from tallow.budget.usage import Request, Usage
from tallow.lsp.cockpit import answer
from tallow.meter.record import record_usage
from tallow.store import ledger, proposals, questions, runs, sessions
from tallow.store.database import Store
from tallow.store.runs import State
from tallow.store.sessions import Session
from tallow.store.stories import Phase
from tallow.views.editor import overview, session_log
from tallow.views.editor.charts import MOST_POINTS
from tallow.views.editor.rows import MOST_RUNS
from tests.support.past import Past, claude_says
from tests.support.project import TWO_STORIES, wait_for


@pytest.fixture
def past(project):
    with Store() as store:
        yield Past(store, project)


def ask(project, what, **params):
    return answer(f"tallow/{what}", project.root, params)


def section(project, name):
    return next((r["children"] for r in ask(project, "overview")["rows"] if r["label"] == name), [])


def waiting(project):
    rows = section(project, "Waiting for you")
    return {row["label"]: [button["label"] for button in row["children"]] for row in rows}


def menu(project):
    return [choice["title"] for choice in ask(project, "menu")["choices"]]


def test_a_project_that_never_ran_is_empty_and_offers_a_start(project):
    assert ask(project, "overview") == {"rows": []}
    assert menu(project) == ["Run stories", "Run night"]
    charts = ask(project, "spend")
    assert (charts["run"], charts["days"]["series"], charts["nights"]) == (None, [], [])
    project.write("deferred-work.md", "### DW-1: Tidy\nstatus: open\n")
    project.write("tasks.md", "- [x] T001 Done\n")
    assert menu(project) == ["Sweep deferred work", "Run night"]


@pytest.mark.parametrize(
    ("what", "params", "cause"),
    [
        ("text", {"kind": "log", "story": "T404"}, "No agent has worked on T404"),
        ("text", {"kind": "poem"}, "kind"),
        ("overview", {"run": "nope"}, "no run nope"),
        ("spend", {"rnu": "x"}, "rnu"),
    ],
)
def test_a_bad_request_is_answered_with_its_cause(project, what, params, cause):
    assert cause in ask(project, what, **params)["problem"]


def test_a_question_waits_until_it_is_answered_and_then_the_run_does(project, past):
    run = past.run()
    past.story("T001", phase=Phase.ESCALATED)
    questions.ask(past.store, run, "T001", "Tabs or spaces?")
    past.end(State.PAUSED, "T001 needs you")
    assert waiting(project) == {"T001 asks": ["Answer", "Show session", "Show changes"]}
    assert menu(project) == [
        "Answer",
        "Show session",
        "Show changes",
        "Resume",
        "Show report",
        "Run night",
    ]
    questions.answer(past.store, questions.of_run(past.store, run)[0], "Spaces")
    assert waiting(project) == {"Run paused": ["Resume"]}


def test_a_dead_worker_a_handoff_and_a_proposal_all_wait(project, past):
    past.run()
    night = past.run("night")
    (past.folder / "PROMPTS.md").touch()
    edits = {"kind": "memory", "name": "CLAUDE.md", "path": Path("CLAUDE.md"), "edits_json": "[]"}
    proposals.add(past.store, runs.get(past.store, night), **edits, confirmed=True)
    past.end(State.PAUSED)
    assert waiting(project) == {
        "Run interrupted": ["Resume"],
        "Night needs your answers": ["Open prompts", "Resume"],
        "Proposed edits": ["Review", "Adopt"],
    }
    assert "Discard" in menu(project)


def test_a_run_at_its_cap_offers_a_higher_one_and_no_futile_resume(project, past):
    project.configure(limits={"max_tokens_per_run": 1000})
    past.run(max_tokens_per_run=1000)
    past.story("T001", phase=Phase.DEVELOPING)
    past.session("develop", 1500)
    past.end(State.PAUSED)
    assert waiting(project) == {"Run reached its cap": ["Resume with a cap of 3k"]}
    assert "Resume" not in menu(project)


def test_a_story_over_its_cap_waits_until_the_cap_is_raised(project, past):
    project.configure(limits={"max_tokens_per_story": 1000})
    past.run(max_tokens_per_story=1000)
    past.story("T001", phase=Phase.DEVELOPING)
    record_usage(past.store, past.session("develop", 1500), [])
    past.end(State.STOPPED)
    assert waiting(project) == {"T001 is over its cap": ["Raise cap to 3k"]}
    project.configure(limits={"max_tokens_per_story": 3000})
    assert waiting(project) == {}


def test_the_users_own_sessions_in_this_project_are_a_series_of_their_own(project, past):
    for name, folder in [("here", project.root), ("elsewhere", project.agent_folder)]:
        own = Session(name, None, None, None, "own", "claude", "{}", str(folder), 0)
        sessions.add(past.store, own)
        ledger.record(past.store, name, Request("claude", name, Usage(70)))
    [series] = ask(project, "spend")["days"]["series"]
    assert (series["name"], sum(series["tokens"])) == ("Your own sessions", 70)


def test_a_long_history_is_bounded_and_the_charts_still_add_up(project, past):
    with past.store.write():
        for _ in range(30):
            past.run()
            past.end()
        run = past.run(hours_ago=5, max_tokens_per_run=1_000_000)
        past.story("in hand", phase=Phase.REVIEWING)
        for number in range(70):
            past.story(f"T{number}")
            past.session("develop", *[Usage(100, cache_read=1000)] * 5)
            past.session("review", 50 + number)
        past.end(State.STOPPED)
    total = sum(5 * 200 + 50 + number for number in range(70))

    assert len(section(project, "Runs")) == MOST_RUNS + 1
    rows = ask(project, "overview", run=run)["rows"]
    assert [row["label"] for row in rows[:2]] == ["in hand", "T69"]
    assert rows[overview.MOST_STORIES]["label"].startswith("21 earlier")
    assert rows[overview.MOST_STORIES]["click"]["command"] == "tallow.showReport"
    assert section(project, "Runs")[-1]["click"]["command"] == "tallow.showDetails"
    assert ask(project, "text", kind="details")["text"].count("━━ Run of") == 31

    charts = ask(project, "spend", run=run)
    points, bars = charts["run"]["points"], charts["run"]["stories"]
    assert len(points) <= MOST_POINTS + 1
    assert (points[-1][1], charts["run"]["cap"]) == (total, 1_000_000)
    assert (bars["labels"][0], bars["labels"][-1]) == ("T69", "60 more")
    assert sum(sum(series["tokens"]) for series in bars["series"]) == total
    assert sum(charts["days"]["series"][0]["tokens"]) == total


def test_dollars_are_estimates_and_an_unpriced_model_is_named(project, past):
    past.run()
    past.story("T001")
    past.session("develop", Usage(100_000, 10_000))
    past.session("review", 500, model="home-made")
    run = ask(project, "spend")["run"]
    assert ["$0.45 + unpriced", "estimated at list prices"] in run["figures"]
    assert [series["usd"] for series in run["stories"]["series"]] == [[0.45], [None]]
    assert run["stories"]["unpriced"] == "home-made"


def test_only_scores_on_held_out_tasks_are_charted(project, past):
    for report in ({"holdout_leaked": True}, {"held_out_test": {"hard": 0.7}}):
        past.run("night")
        past.score(0.5, 0.75, **report)
        past.end()
    scores = {"night": 2, "before": 0.5, "after": 0.75, "test": 0.7}
    assert ask(project, "spend")["nights"] == [scores]


def test_edits_that_were_turned_down_are_no_gain_on_the_chart(project, past):
    past.run("night")
    past.score(0, 1, accepted=False)
    past.end()
    assert ask(project, "spend")["nights"] == [{"night": 1, "before": 0, "after": 0, "test": None}]


def test_a_log_is_bounded_and_holds_no_terminal_codes(project, past):
    past.run()
    past.story("T001")
    printed = claude_says(
        *({"type": "text", "text": f"Step {number}."} for number in range(1000)),
        {"type": "tool_use", "name": "Edit", "input": {"file_path": f"{project.root}/a.py"}},
        {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "make"}},
        {"type": "tool_result", "tool_use_id": "1", "content": "x\n" * 99 + "\x1b[31mfailed\x07"},
    )
    past.session("develop", 100, printed=printed)
    lines = ask(project, "text", kind="log")["text"].splitlines()
    assert len(lines) < session_log.MAX_ENTRIES + 20
    assert any("left out" in line for line in lines)
    assert {"  Step 999.", "✎ a.py", "$ make", "  │ … 94 more lines", "  │ failed"} <= set(lines)


@pytest.mark.parametrize("isolation", ["none", "worktree"])
def test_a_diff_follows_the_work_into_its_commit_or_its_saved_ref(project, isolation):
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(
        stories={"isolation": isolation, "review": False, "verify": ["test ! -e bad.txt"]},
        limits={"max_dev_attempts": 1},
    )
    project.script(
        {
            "T001:develop": [[{"shell": "echo first > good.txt"}, {"spend": 5, "wait_for": "go"}]],
            "T002:develop": [[{"shell": "echo second > bad.txt"}]],
        }
    )
    project.tallow("run", "--detach")
    project.wait_for_spend(5)
    live = ask(project, "text", kind="diff", story="T001")
    assert live["live"]
    assert "not committed yet" in live["text"]
    assert "+first" in live["text"]
    assert "tallow.toml" not in live["text"]
    assert menu(project) == ["Show session", "Show changes", "Stop", "Show report", "Run night"]

    project.release("go")
    wait_for(lambda: project.status()["state"] == "finished")
    done, saved = (ask(project, "text", kind="diff", story=key) for key in ("T001", "T002"))
    assert not done["live"]
    assert "Committed as" in done["text"]
    assert "+first" in done["text"]
    assert "+second" in saved["text"]
    assert "+first" not in saved["text"]


@pytest.mark.parametrize(
    ("then", "whose"), [("true", "story"), ("git add early.txt; git commit -qm Early", "user")]
)
def test_a_commit_of_the_users_during_a_story_is_not_among_its_changes(project, then, whose):
    project.configure(stories={"unmarked_commits": whose})
    work = f"echo early > early.txt; {then}; echo late > late.txt"
    project.script(develop=[[{"shell": work}, {"spend": 5, "wait_for": "go"}]])
    project.tallow("run", "--detach")
    project.wait_for_spend(5)
    project.commit({"mine.txt": "mine\n"}, "Mine")
    live = ask(project, "text", kind="diff")["text"]
    project.release("go")
    project.wait_for_state("finished")
    project.commit({"later.txt": "mine\n"}, "Later")
    for text in (live, ask(project, "text", kind="diff")["text"]):
        assert {"+early", "+late", "+mine"} & {*text.splitlines()} == {"+early", "+late"}
    assert ("mine.txt" in project.launches()[-1]["prompt"]) == (whose == "story")
    assert project.events("story-done")[0]["change"]["files"] == 2 + (whose == "story")
    assert project.events("unmarked-work") == []
