"""Lenses, hints, hovers and quick fixes, from a store that is written directly."""

import pytest
from markdown_it import MarkdownIt

from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Request, Usage
from tallow.meter.caps import RUN_CAP, SESSION_CAP
from tallow.store import journal, ledger, questions, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, RunOptions, State
from tallow.store.stories import Phase, Progress
from tallow.views.editor.history import History
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.quick_fixes import CapStop, cap_stop_fixes, overrun_fixes
from tallow.views.editor.story_marks import story_hover, story_marks
from tests.support.stored import PROJECT_ID, add_session, settings_json

BACKLOG = "- [x] T1 Done\n- [ ] T2 Begun\n- [ ] T3 Free\n- [ ] T4 Waits (depends on T3)\n"
LEDGER = "### DW-1: Open\nstatus: open\n\n### DW-2: Closed\nstatus: done\n"
SETTINGS = """[limits]
max_tokens_per_story = 5000
[[prices]]
model = "dear"
input = 1000
output = 2000
cache_read = 100
"""
ACTIVE = "<b>x</b> **y** [z](command:workbench.action.quit) $(bug) `w` &amp; https://a.invalid"


class World:
    def __init__(self, root, store):
        self.store, self.files, self.path = store, ProjectFiles(root), root / "tasks.md"
        self.path.write_text(BACKLOG)
        (root / "tallow.toml").write_text(SETTINGS)

    def run(self, state, phase, key="T2"):
        options = RunOptions("tasks.md")
        root = self.files.root
        run = Run("r", PROJECT_ID, RunKind.STORIES, root, state, 0, 0.1, settings_json(), options)
        runs.add(self.store, run)
        journal.append(self.store, "r", "run-start", "started")
        self.story = stories.identify(self.store, PROJECT_ID, "tasks.md", key)
        stories.begin(self.store, Progress("r", self.story.id, *[""] * 6, 0, phase))
        return run

    def spend(self, usage, model="dear", estimated=False):
        session_id = add_session(self.store, "r", self.story.key)
        ledger.record(self.store, session_id, Request("x", session_id, usage, model, 1, estimated))
        sessions.end(self.store, session_id, "completed", reply="", cause="", incomplete=False)

    def history(self):
        history = History(PROJECT_ID)
        history.catch_up(self.store)
        return history

    def lenses(self, path=None):
        marks = story_marks(self.store, self.history(), self.files, path or self.path)
        return [(line, action.title) for line, action in marks.lenses]

    def hints(self):
        marks = story_marks(self.store, self.history(), self.files, self.path)
        return [(hint.line, hint.label) for hint in marks.hints]

    def hover(self):
        return story_hover(self.store, self.history(), self.files, self.story.id)


@pytest.fixture
def world(tmp_path):
    with Store() as store:
        yield World(tmp_path, store)


def test_only_a_story_that_could_start_offers_to_run(world):
    assert (world.lenses(), world.hints()) == ([(2, "Run"), (3, "Run")], [])


def test_the_lenses_of_a_story_list_follow_its_specs(world):
    world.path.unlink()
    (root := world.files.root).joinpath("tallow.toml").write_text(
        'stories.backlog = "stories.yaml"'
    )
    world.path, spec = root / "stories.yaml", root / "stories/a-first.md"
    world.path.write_text("".join(f"- {{id: {k}, title: T, description: D}}\n" for k in "ab"))
    assert world.lenses() == [(1, "Run")]
    spec.parent.mkdir()
    spec.write_text("---\nstatus: done\n---\n")
    assert world.lenses() == [(2, "Run")]
    spec.write_text("---\nstatus: draft\n---\n")
    assert world.lenses() == [(1, "Run")]


@pytest.mark.parametrize(
    ("state", "phase", "first", "label"),
    [
        (State.STOPPED, Phase.REVIEWING, "Resume", "stopped · 100 / 5k weighted"),
        (State.RUNNING, Phase.DEVELOPING, "Resume", "interrupted · 100 / 5k weighted"),
        (State.PAUSED, Phase.ESCALATED, "Resume", "escalated · 100 / 5k weighted"),
        (State.FINISHED, Phase.DEFERRED, "Run", "100 / 5k weighted"),
    ],
)
def test_the_lenses_and_the_hint_follow_the_state(world, state, phase, first, label):
    world.run(state, phase)
    world.spend(Usage(input=100))
    assert world.lenses() == [(2, first), (2, "Show session"), (3, "Run")]
    assert world.hints() == [(2, label)]


def test_a_question_offers_an_answer_until_it_has_one(world):
    world.run(State.PAUSED, Phase.ESCALATED)
    questions.ask(world.store, "r", "T2", "Which?")
    assert world.lenses()[:2] == [(2, "Answer"), (2, "Resume")]
    questions.answer(world.store, questions.of_run(world.store, "r")[0], "That.")
    assert world.lenses()[0] == (2, "Resume")


def test_open_deferred_work_offers_a_sweep(world):
    world.files.deferred_work_path().write_text(LEDGER)
    assert world.lenses(world.files.deferred_work_path()) == [(1, "Sweep all open work")]


def test_a_hint_sums_the_sessions_against_the_story_s_own_cap_and_not_an_unsaved_one(world):
    world.run(State.FINISHED, Phase.DEFERRED)
    world.spend(Usage(input=100, cache_read=1000))
    world.spend(Usage(output=50), estimated=True)
    world.files.buffers = {world.files.settings_path: SETTINGS.replace("5000", "7000")}
    assert world.hints() == [(2, "~250 / 5k weighted")]
    stories.raise_cap(world.store, world.story.id, 9000)
    assert world.hints() == [(2, "~250 / 9k weighted")]


def test_a_hover_breaks_the_spend_down_by_session_and_counter(world):
    world.run(State.FINISHED, Phase.DEFERRED)
    world.spend(Usage(1000, 200, 3000, 40))
    world.spend(Usage(input=7), model="")
    heading, table, _ = world.hover().split("\n\n")
    assert heading == "**T2** has spent 1,547 of 5,000 weighted tokens (4,247 raw): 3,453 left."
    assert [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.split("\n")[2:]] == [
        ["develop, completed", "1,000", "200", "3,000", "40", "1,540", "$1.74"],
        ["develop, completed", "7", "0", "0", "0", "7", "unpriced"],
        ["All", "1,007", "200", "3,000", "40", "1,547", "$1.74 + unpriced"],
    ]


def test_a_hover_folds_a_long_history(world):
    world.run(State.FINISHED, Phase.DEFERRED)
    for _ in range(15):
        world.spend(Usage(input=10))
    assert world.hover().count("develop") == 12
    assert "| 3 earlier          |    30 |" in world.hover()


def test_a_story_s_own_words_stay_text(world):
    key = ACTIVE[:78]
    world.run(State.FINISHED, Phase.DEFERRED, key)
    world.spend(Usage(input=1))
    hover = world.hover()
    tokens = [each for each in MarkdownIt().parse(hover)[1].children if each.content or each.tag]
    assert [each.type for each in tokens] == ["strong_open", "text", "strong_close", "text"]
    assert (tokens[1].content, "$(" in hover) == (key, False)

    world.path.write_text(f"- [ ] {ACTIVE}\n")
    assert world.lenses() == [(1, "Run")]


def test_the_fixes_name_the_cap_that_was_passed(world):
    run, budget = world.run(State.PAUSED, Phase.DEVELOPING), BudgetStatus(Usage(60), 0.1, 50, False)
    [fix] = overrun_fixes(SESSION_CAP, "T2", budget, run)
    assert fix.setting == ("limits.max_tokens_per_session", 120)
    go_on, for_good = cap_stop_fixes(CapStop(run, RUN_CAP, budget, ""))
    raised = {"limit": "max_tokens_per_run", "tokens": 120, "past_spend": True}
    assert go_on.button.action.arguments() == raised | {"run": "r"}
    assert for_good.button.action.arguments() == raised


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tasks.md", "# A\u2028\x85\x0cB\n\n- [ ] T1 One\n"),
        (
            "sprint-status.yaml",
            'project: "A\u2028\x85B"\ndevelopment_status:\n  1-1-one: backlog\n',
        ),
        ("stories.yaml", '# A\n# B\u2028\x85\n- id: "1"\n  title: One\n  description: D\n'),
        ("prd.json", '{"name": "A\u2028B",\n"userStories": [\n{"id": "1", "passes": false}]}\n'),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_unsaved_lines_are_counted_as_an_editor_counts_them(world, name, text, line_end):
    path = world.path.rename(world.path.with_name(name))
    world.files.buffers = {path: "\ufeff" + text.replace("\n", line_end)}
    assert world.lenses(path) == [(3, "Run")]


def test_a_mistake_in_bmad_s_settings_does_not_hide_a_backlog_that_is_named(world):
    (world.files.root / "_bmad").mkdir()
    (world.files.root / "_bmad/config.toml").write_text("[core")
    world.files.settings_path.write_text('[stories]\nbacklog = "tasks.md"\n')
    assert world.lenses() == [(2, "Run"), (3, "Run")]
    assert "not valid TOML" in world.files.problems()[0].message
