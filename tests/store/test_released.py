"""Every released format must open, whole. A dump is added for each, and none is ever edited."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tallow.meter.in_force import settings_in_force
from tallow.night.edits.staging import pending
from tallow.runs.delivery.report import build_report
from tallow.runs.delivery.report_markdown import as_markdown
from tallow.store import journal, nights, runs
from tallow.store.database import Store
from tallow.store.migrations import MIGRATIONS
from tallow.store.spend import BY_PRICE, of_run, query
from tallow.views.documents import status_document
from tallow.views.run import view_run
from tests.support.night_world import RULES

DUMPS = sorted(Path(__file__).with_name("released").glob("format-*.sql"))


def test_the_present_format_has_a_dump():
    assert f"format-{len(MIGRATIONS)}.sql" in [dump.name for dump in DUMPS]


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_a_night_and_a_paused_story_run_open_whole(dump, tmp_path):
    with closing(sqlite3.connect(tmp_path / "tallow.db")) as db:
        db.executescript(dump.read_text())
    with Store(tmp_path) as store:
        project_id = store.value("SELECT project_id FROM runs")
        run, night = runs.of_project(store, project_id)
        status = status_document(view_run(store, run.id))
        assert (status["state"], status["usage"]["raw"]) == ("paused", 8_095)
        assert [
            (s["phase"], s["headroom"], s["token_budget_warned"]) for s in status["stories"]
        ] == [
            ("done", 890, False),
            ("escalated", -685, True),
        ]
        assert sum(each.usage.raw for each in query(store, of_run(run.id), BY_PRICE)) == 8_095
        assert status["questions"] == [{"key": "T002", "question": "which port?", "answer": None}]
        report = build_report(store, run)
        assert sum(story.cost.tokens.usage.raw for story in report.stories) == 8_095
        assert "T002 asks: which port?" in as_markdown(report)
        assert settings_in_force(store, night.id).limits.max_tokens_per_night == 1_200
        assert [past.candidate_score for past in nights.history(store, project_id)] == [0.5]
        assert len(nights.archived(store, project_id)) == 4
        assert [each.edits[0].content for each in pending(store, project_id)] == [RULES["a"]]
        unshown = {event.kind for event in journal.claim_notifications(store, project_id)}
        assert unshown >= {"token-budget-exceeded", "night-budget-reached", "proposal-ready"}


def test_a_storys_own_commits_at_format_2_are_still_known(tmp_path):
    with closing(sqlite3.connect(tmp_path / "tallow.db")) as db:
        db.executescript(DUMPS[0].with_name("format-2.sql").read_text())
        db.executescript(
            "UPDATE progress SET restore_point = 'a', seen_head = iif(story_id = 1, 'a', 'b')"
        )
    with Store(tmp_path) as store:
        rows = store.rows("SELECT unmarked_commits FROM progress ORDER BY story_id")
    assert [row[0] for row in rows] == ["", "a..b"]
