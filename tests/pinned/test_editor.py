from tests.pinned.editor import PLAIN, open_editor
from tests.pinned.scripts import HOLD, NEVER, WORK, prepare_night, spend, use_small_world, verdict
from tests.support.night_world import NightWorld
from tests.support.project import TWO_STORIES, wait_for


def at(line, character=0):
    return {"line": line, "character": character}


def look_at_backlog(editor, backlog):
    editor.ask("textDocument/codeLens", textDocument=backlog)
    editor.ask("textDocument/inlayHint", textDocument=backlog, range={"start": at(0), "end": at(9)})
    editor.ask("textDocument/hover", textDocument=backlog, position=at(2, 8))
    line, context = {"start": at(2), "end": at(2)}, {"diagnostics": []}
    editor.ask("textDocument/codeAction", textDocument=backlog, range=line, context=context)
    look_at_cockpit(editor)


def look_at_cockpit(editor):
    for method in ("tallow/overview", "tallow/menu", "tallow/spend"):
        editor.ask(method)


def test_editor_with_stories(pin, project):
    project.commit({"tasks.md": TWO_STORIES})
    caps = {"max_tokens_per_story": 500, "max_tokens_per_session": 800, "max_tokens_per_run": 3000}
    project.configure(limits=caps)
    project.script(
        {"T002:develop": [[WORK, spend(3000), NEVER], [spend(10)]]},
        develop=[[WORK, {"say": "I added it."}, spend(1000), HOLD]],
        review=[verdict("approve"), verdict("escalate", "Red or blue?"), verdict("approve")],
    )
    with open_editor(pin) as editor:
        pin.note(
            "initialize", editor.started | {"serverInfo": editor.started["serverInfo"]["name"]}
        )
        backlog, settings = editor.open("tasks.md"), editor.open("tallow.toml")
        editor.ask("textDocument/codeLens", textDocument=backlog)
        editor.ask("textDocument/hover", textDocument=settings, position=at(1, 2))
        editor.ask("textDocument/completion", textDocument=settings, position=at(2))
        editor.ask("tallow/text", kind="nope")
        editor.execute("tallow.resume")
        editor.execute("tallow.run", story="T001", until=lambda: pin.query("SELECT 1 FROM ledger"))
        look_at_backlog(editor, backlog)
        editor.click("Raise")
        project.release("release")
        editor.note_news("the story is done", editor.endings(1))
        editor.ask("tallow/text", kind="log", story="T001")
        editor.ask("tallow/text", kind="diff", story="T001")
        editor.execute("tallow.showSession", story="T001")
        editor.execute("tallow.showDiff", story="T001")
        raised = {"limit": "max_tokens_per_story", "tokens": 9000}
        editor.execute(
            "tallow.raiseBudget", **raised, until=lambda: "= 9000" in project.read("tallow.toml")
        )
        pin.files(project.root, "tallow.toml")
        project.configure(limits={"max_tokens_per_story": 0, "max_tokens_per_session": 0})
        editor.execute("tallow.run", until=editor.endings(2))
        look_at_cockpit(editor)
        editor.click("Resume with", until=editor.endings(3))
        editor.click("Answer")
        look_at_backlog(editor, backlog)
        editor.execute("tallow.answer", story="T002", text="Blue", until=editor.endings(4))
        editor.ask("tallow/overview", run=pin.query("SELECT id FROM runs ORDER BY rowid")[0]["id"])
    pin.compare()


def test_editor_with_nights(pin, project):
    prepare_night(project, model={"backend": "mock"})
    with open_editor(pin) as editor:
        editor.execute("tallow.runNight", until=editor.endings(1))
        look_at_cockpit(editor)
        for command in ("showReport", "reviewProposal", "adopt", "undo", "discard"):
            editor.execute(f"tallow.{command}")
        project.write("tallow.toml", "[limits]\nmax_token_per_story = 1\n")
        editor.open("tallow.toml")
        editor.note_news("a mistake in the settings")
    pin.compare()


def test_editor_opens_after_a_capped_night(pin, project):
    """The warning's buttons depend on whether the night is still live, so here it has ended."""
    with NightWorld() as world:
        use_small_world(pin, world)
        project.configure(limits={"max_tokens_per_night": 300})
        pin.run("night --detach")
        wait_for(lambda: '"state": "finished"' in pin.run("status --json")[1])
        with open_editor(pin) as editor:
            editor.note_news("opening")
            look_at_cockpit(editor)
            editor.execute("tallow.resume", budget=900_000, until=editor.endings(2))
    pin.compare()


def test_editor_without_the_cockpit(pin, project):
    project.configure(stories={"verify": ["false"]}, limits={"max_dev_attempts": 1})
    project.configure(agent={"model": "pinned"})
    project.script(develop=[[WORK, spend(10)]], triage=[[spend(5), NEVER], [spend(900), NEVER]])
    with open_editor(pin, PLAIN) as editor:
        editor.execute("tallow.run", until=editor.endings(1))
        editor.execute("tallow.showSession", story="T001")
        editor.execute("tallow.showDiff", story="T001")
        editor.ask("textDocument/codeLens", textDocument=editor.open("deferred-work.md"))
        editor.execute("tallow.sweep", until=lambda: pin.query("SELECT 1 FROM ledger")[1:])
        editor.execute("tallow.stop", until=editor.endings(2))
        project.configure(limits={"max_usd_per_day": 0.5})
        editor.execute("tallow.resume", until=editor.endings(3))
        look_at_cockpit(editor)
        editor.execute("tallow.raiseBudget")
        editor.execute("tallow.run", max_stories="many")
    pin.compare()
